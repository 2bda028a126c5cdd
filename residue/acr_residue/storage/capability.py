"""Handles. A handle is a random secret from which a record's file name and key both derive."""

import hmac
import re
import secrets
from typing import Literal, NamedTuple

from acr_residue.errors import AccessDeniedError

Role = Literal["owner", "executor"]


class Key(NamedTuple):
    name: str
    secret: bytes


def new_handle(role: Role) -> str:
    return f"acrr1.{role}.{secrets.token_urlsafe(24)}"


def has_role(handle: str, role: Role) -> bool:
    return re.fullmatch(rf"acrr1\.{role}\.[A-Za-z0-9_-]{{32}}", handle) is not None


def owner_key(handle: str) -> Key:
    return _derive(handle, "owner", "record")


def baseline_key(handle: str) -> Key:
    return _derive(handle, "owner", "baseline")


def mailbox_key(handle: str) -> Key:
    return _derive(handle, "executor", "mailbox")


def _derive(handle: str, role: Role, purpose: str) -> Key:
    if not has_role(handle, role):
        raise AccessDeniedError
    name = hmac.digest(handle.encode(), f"name of {purpose}".encode(), "sha256")
    secret = hmac.digest(handle.encode(), f"key of {purpose}".encode(), "sha256")
    return Key(name[:16].hex(), secret)
