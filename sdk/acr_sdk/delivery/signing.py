"""Ed25519 key pairs and the signed registration body, all in unpadded base64url."""

import base64
import time
from collections.abc import Sequence
from typing import Any

# Each rotation adds one, and a server asks for the last that it was given.
MOST_SECOND_KEYS = 64


def new_key_pair() -> tuple[str, str]:
    """A public and a private key."""
    # Imported here: most commands never sign, and the import costs them tens of milliseconds.
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    key = Ed25519PrivateKey.generate()
    return encode(key.public_key().public_bytes_raw()), encode(key.private_bytes_raw())


def public_key_of(private_key: str) -> str:
    """Raises ValueError if the text is not a private key."""
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    return encode(Ed25519PrivateKey.from_private_bytes(decode(private_key)).public_key().public_bytes_raw())


def signed_registration(
    public_key: str, private_key: str, second_keys: Sequence[str] = (), skew_ms: int = 0
) -> dict[str, Any]:
    """`skew_ms` is how far the server's clock is ahead of this one."""
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    # A signature counts once, so two in a row must not share their millisecond.
    time.sleep(0.001)
    now_ms = time.time_ns() // 1_000_000 + skew_ms
    text = registration_text(public_key, now_ms)
    first, *others = (
        encode(Ed25519PrivateKey.from_private_bytes(decode(key)).sign(text))
        for key in (private_key, *second_keys)
    )
    signed = {"public_key": public_key, "registration_timestamp_ms": now_ms, "signature": first}
    return {**signed, "second_signatures": others} if others else signed


def registration_text(public_key: str, timestamp_ms: int) -> bytes:
    return f"register:v1:{public_key}:{timestamp_ms}".encode()


def encode(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).rstrip(b"=").decode()


def decode(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "=" * (-len(text) % 4))
