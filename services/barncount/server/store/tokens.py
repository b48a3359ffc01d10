"""Secrets that callers hold. Only a hash is stored; 256 random bits need no salt or stretching."""

import hashlib
import secrets


def new_token(prefix: str) -> str:
    return f"{prefix}{secrets.token_urlsafe(32)}"


def digest_of(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
