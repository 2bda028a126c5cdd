"""Runs once the plugin's environment exists, and saves the commands that `acr-hook init` would write."""

import sys
from contextlib import suppress
from pathlib import Path

from acr_hook.hosts.host import host_named
from acr_hook.install.commands import hook_entries
from acr_sdk.delivery.home import write_atomically

data, host = Path(sys.argv[1]), host_named("claude-code")
entries = hook_entries(host, None, platform="posix")  # These files run in `sh`, on Windows too.
for name, event in (("call.sh", host.call_events[0]), ("session.sh", host.start_event)):
    write_atomically(data / name, f"exec {entries[event]['hooks'][0]['command']}\n".encode())
write_atomically(data / "installed.toml", (Path(__file__).parents[1] / "pyproject.toml").read_bytes())
# Windows cannot delete a file that is open.
with suppress(OSError):
    (data / "install.log").unlink()
