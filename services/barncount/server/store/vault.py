"""Camera addresses at rest. The whole URL is sealed, as a path or query may hold a password."""

from cryptography.fernet import Fernet, InvalidToken

from barncount.common.errors import SettingsError


class Vault:
    def __init__(self, key: str) -> None:
        try:
            # Fernet takes only the url-safe alphabet, and openssl and Helm write the usual one.
            self._fernet = Fernet(key.strip().replace("+", "-").replace("/", "_"))
        except ValueError:
            raise SettingsError(
                "BARNCOUNT_ENCRYPTION_KEY must be 32 bytes in base64: openssl rand -base64 32"
            ) from None

    def seal(self, url: str) -> str:
        return self._fernet.encrypt(url.encode()).decode()

    def open(self, sealed: str) -> str | None:
        """None where it was sealed with another key."""
        try:
            return self._fernet.decrypt(sealed).decode()
        except InvalidToken:
            return None
