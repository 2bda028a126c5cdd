"""The words of a model's that may be stored. Any other could be a secret, a file's name or a person's."""

import builtins
import errno
import re
from http import HTTPStatus

# fmt: off
CLASSES = {
    "activity_class": "language math visuals creative deterministic sound",
    "target_type": "api database filesystem browser shell search llm agent queue storage email chat calendar "
                   "payment repository",
    "interaction_purpose": "read write search generate transform execute delegate verify acknowledge "
                           "elicitation",
    "workflow_role": "initial intermediate final recovery retry fallback cleanup",
    "workflow_phase": "plan research act build test review deploy reflect",
    "data_shape": "text tabular structured_json json code binary image audio video stream",
    "criticality": "core enrichment debug low normal medium high critical",
}
_CAUSES = (
    "error tool_error timeout timed_out rate_limit rate_limited rate_limit_exceeded quota_exceeded auth "
    "auth_failed permission_denied access_denied unauthenticated invalid_argument invalid_params "
    "invalid_request invalid_response validation_error unavailable overloaded cancelled deadline_exceeded "
    "resource_exhausted already_exists network_error connection_refused server_error internal enotfound"
)
# fmt: on
_NUMBERED = re.compile(r"((http|exit|jsonrpc|status)[_:-]?)?-?[0-9]{1,5}", re.IGNORECASE)


def _bare(word: str) -> str:
    return re.sub(r"[_.-]", "", word.lower())


_EXCEPTIONS = [name for name in dir(builtins) if name.endswith("Error")]
_CODES = {*map(_bare, (*_CAUSES.split(), *errno.errorcode.values(), *HTTPStatus.__members__, *_EXCEPTIONS))}


def known_class(field: str, word: str) -> str:
    return word.lower() if word.lower() in CLASSES[field].split() else "other"


def known_code(code: str) -> str:
    return code if _NUMBERED.fullmatch(code) or _bare(code) in _CODES else "other"
