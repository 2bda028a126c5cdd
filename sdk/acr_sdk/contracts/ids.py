"""Stable ids. Hashing an id that is already hashed changes nothing, so any hop may do it."""

import hashlib
import os
import re

_HASHED = re.compile(r"([a-z]+)_[0-9a-f]{16}")
_ALL_HASHED = r"([a-z]+_)[0-9a-f]{16}\n(?:\1[0-9a-f]{16}\n)*+"


def receipt_id(call_id: str) -> str:
    """The receipt of the host's call id: every source that saw the call names the same one."""
    return _hashed("rcpt", call_id)


def new_receipt_id() -> str:
    return f"rcpt_{os.urandom(8).hex()}"


def turn_id(message_id: str) -> str:
    return _hashed("turn", message_id)


def session_id(host_session_id: str) -> str:
    return _hashed("ses", host_session_id)


def subagent_id(host_agent_id: str) -> str:
    return _hashed("sub", host_agent_id)


def chain_id(name: str) -> str:
    return _hashed("chain", name)


def agent_id(public_key: str) -> str:
    """Derived from the key, so that an identity exists before any server has been reached."""
    return f"acr_{_sha256(public_key)[:12]}"


def skill_hash(skill_md: str) -> str:
    """The identity of a SKILL.md text, the same however an editor saved it."""
    text = skill_md.removeprefix("\ufeff").replace("\r\n", "\n").strip()
    # A stray CR among other line ends is part of hashes that are stored.
    return _sha256(text if "\n" in text else text.replace("\r", "\n"))


def are_hashed_alike(given: list[str]) -> bool:
    """Whether all have the form of a hashed id, with one prefix."""
    lines = "\n".join([*given, ""])
    return lines.count("\n") == len(given) and re.fullmatch(_ALL_HASHED, lines) is not None


def _hashed(prefix: str, raw: str) -> str:
    match = _HASHED.fullmatch(raw)
    return raw if match and match[1] == prefix else f"{prefix}_{_sha256(raw)[:16]}"


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()
