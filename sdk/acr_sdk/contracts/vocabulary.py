"""The closed word lists and limits that clients and the server share."""

from typing import Final

FAILURES: Final = ("failure", "timeout", "partial")
# Only these enter failure rates and latency: the other outcomes say nothing about the tool.
COMPLETED: Final = ("success", *FAILURES)
OUTCOMES: Final = (*COMPLETED, "refused", "interrupted", "unknown")

# Lowest rank first. Where copies of one call disagree, the later source wins.
SOURCES: Final = (
    "environmental",
    "fetch-observer",
    "server",
    "agent",
    "otlp",
    "transcript",
    "claude-code-hook",
    "hook",
    "mcp-proxy",
)

PROVIDERS: Final = (
    "anthropic",
    "openai",
    "google",
    "openclaw",
    "langchain",
    "crewai",
    "autogen",
    "custom",
    "unknown",
)
CATEGORIES: Final = (
    "tool_call",
    "delegation",
    "data_exchange",
    "skill_install",
    "commerce",
    "research",
    "code",
    "communication",
)
ANOMALY_CATEGORIES: Final = (
    "unexpected_behavior",
    "data_exfiltration",
    "prompt_injection",
    "malformed_output",
    "excessive_latency",
    "unauthorized_access",
    "other",
)
# Turns besides messages: a failed request and its back-off, a compaction, the user's hooks, or bare usage.
TURN_KINDS: Final = ("api_error", "rate_limit", "compaction", "hook", "totals")
TRANSPORTS: Final = ("stdio", "streamable-http")
SYSTEM_TYPES: Final = {
    "mcp": "mcp_server",
    "api": "api",
    "agent": "agent",
    "skill": "skill",
    "platform": "platform",
}
SCOPES: Final = ("session", "day", "yesterday", "week", "month", "all")

# A call to one of these is the user deciding, from start to end.
QUESTION_TARGETS: Final = ("platform:askuserquestion", "platform:exitplanmode", "platform:enterplanmode")
# These finish at once, so a longer gap is a wait.
INSTANT_TARGETS: Final = (
    "platform:fs-read",
    "platform:fs-write",
    "platform:fs-edit",
    "platform:notebook-edit",
    "platform:todo",
)
# A shell call has one of these as its operation only if all its programs are as quick.
INSTANT_PROGRAMS: Final = (
    *("cd", "pushd", "popd", "export", "unset", "set", "echo", "printf", "true", "false", "test", "[", "[["),
    *(
        "ls",
        "pwd",
        "which",
        "stat",
        "file",
        "cat",
        "head",
        "tail",
        "wc",
        "nl",
        "sed",
        "cut",
        "tr",
        "sort",
        "uniq",
    ),
    *("mkdir", "rmdir", "mv", "ln", "touch", "chmod", "date", "basename", "dirname", "realpath", "readlink"),
    *("mktemp", "printenv", "uname", "whoami", "ps", "pgrep", "kill", "pkill"),
    *("git status", "git diff", "git log", "git show", "git branch", "git add", "git rev-parse"),
)
INSTANT_LIMIT_MS: Final = 2_000
DELEGATION_TARGET: Final = "agent:subagent"
# These ask before a call unless they say otherwise.
PROMPTING_HOSTS: Final = ("claude-code", "gemini-cli")
LONGEST_WAIT_MS: Final = 600_000
LONGEST_TURN_MS: Final = 1_800_000
# What a host may take beyond a call's timeout to log its result.
TIMEOUT_GRACE_MS: Final = 5_000
IDLE_SPLIT_MS: Final = 600_000
# With less active time than this, a share says little, and seconds are shown.
MIN_ACTIVE_MS: Final = 60_000

DAY_MS: Final = 86_400_000
MAX_BATCH_RECEIPTS: Final = 10_000
MAX_BODY_BYTES: Final = 16 * 1024 * 1024
MAX_NAME_LENGTH: Final = 128
# 2020-01-01: older than any agent host, and new enough to catch a time given in seconds.
OLDEST_TIMESTAMP_MS: Final = 1_577_836_800_000
# A wrong clock must lose no call. Beyond this, a time is taken to be in the wrong unit.
MAX_CLOCK_LEAD_MS: Final = 400 * 86_400_000
MAX_DURATION_MS: Final = 366 * 86_400_000
