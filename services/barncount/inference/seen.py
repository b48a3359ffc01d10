"""How a model's `seen.txt` names the pictures that it learnt from."""

import hashlib


def mark_of_image(image: bytes) -> str:
    return hashlib.sha256(image).hexdigest()[:16]
