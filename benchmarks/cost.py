"""`acr report cost` beside ccusage, which runs offline: their figures on real transcripts, and their speed.

Install it first, with `npm install ccusage@20.0.24`. A difference over 1% must vanish once its stated cause
is taken out of the input, or the run fails. Times are the best of `--rounds`, with a warm file cache, of
history that ACR has imported; ccusage reads its transcripts on every run.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.transcript_import import CALLS_PER_SESSION, measure
from benchmarks.transcripts import write_session
from tests.support.environment import SCRIPTS, isolated_environment
from tests.support.receipts import DAY, HOUR, now

TARGET_RATIO = 3
ACR = SCRIPTS / "acr"
REPORT = (ACR, "report", "cost", "--scope", "all", "--json")
FIGURES = {
    "input_tokens": "inputTokens",
    "output_tokens": "outputTokens",
    "cache_write_tokens": "cacheCreationTokens",
    "cache_read_tokens": "cacheReadTokens",
    "cost_usd": "totalCost",
}
HOMES = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME", "gemini": "GEMINI_DATA_DIR"}


def with_known_speeds(path: Path) -> None:
    path.write_bytes(re.sub(rb'"speed": ?"(?!fast")[^"]*"', b'"speed":"standard"', path.read_bytes()))


def without_forks(path: Path) -> None:
    if b'"forked_from_id":"' in path.read_bytes().partition(b"\n")[0]:
        path.unlink()


# For each host, a cause of differences and what takes it out of a transcript.
CAUSES: dict[str, tuple[str, Callable[[Path], None]]] = {
    "claude": ("ccusage drops a message whose `usage.speed` it does not know", with_known_speeds),
    "codex": ("ACR counts a fork's copied history when its parent is gone, and ccusage never", without_forks),
}


def peer(ccusage: str, host: str) -> tuple[str, ...]:
    return ccusage, host, "daily", "--offline", "--json"


def compared(ccusage: str, host: str, folder: Path, scratch: Path) -> bool:
    """Prints both sets of totals, and says whether they agree."""
    with isolated_environment(Path(tempfile.mkdtemp(dir=scratch))):
        os.environ[HOMES[host]] = str(folder / "tmp" if host == "gemini" else folder)
        subprocess.run([ACR, "import", folder], check=True, capture_output=True)
        ours = json.loads(subprocess.check_output(REPORT))["totals"]
        theirs = json.loads(subprocess.check_output(peer(ccusage, host)))["totals"]
    theirs.setdefault("totalCost", theirs.get("costUSD"))
    # It leaves Gemini's thoughts out of the output, and has them in the total and the cost.
    sent = theirs["inputTokens"] + theirs["cacheCreationTokens"] + theirs["cacheReadTokens"]
    theirs["outputTokens"] = theirs["totalTokens"] - sent
    gaps = {name: (ours[name] - theirs[key]) / (theirs[key] or 1) for name, key in FIGURES.items()}
    for name, key in FIGURES.items():
        print(f"  {name:<20}{ours[name]:>16,.2f}{theirs[key]:>16,.2f}{gaps[name]:>+9.2%}")
    return all(abs(gap) <= 0.01 for gap in gaps.values())


def explain(ccusage: str, folder: Path, scratch: Path) -> bool:
    host = "claude" if (folder / "projects").is_dir() else "gemini" if (folder / "tmp").is_dir() else "codex"
    print(f"{folder.name}: ACR, ccusage")
    if compared(ccusage, host, folder, scratch):
        return True
    if host not in CAUSES:
        return False
    cause, take_out = CAUSES[host]
    copy = shutil.copytree(folder, scratch / folder.name, copy_function=shutil.copyfile)
    for path in list(copy.rglob("*.jsonl")):
        take_out(path)
    print(f" {cause}. Without that:")
    return compared(ccusage, host, copy, scratch)


def race(ccusage: str, megabytes: int, rounds: int, scratch: Path) -> None:
    history, size, sessions = scratch / "history", 0, 0
    while size < megabytes * 1e6:
        start = now() - 29 * DAY + sessions % 300 * 2 * HOUR
        size += write_session(history, sessions, CALLS_PER_SESSION, start).stat().st_size
        sessions += 1
    with isolated_environment(scratch / "race"):
        os.environ[HOMES["claude"]] = str(history)
        measure(ACR, "import", history)
        measure(ACR, "pipeline", "run")
        runs = [(measure(*REPORT), measure(*peer(ccusage, "claude"))) for _ in range(rounds)]
    ours, theirs = (min(side) for side in zip(*runs, strict=True))
    costs = json.loads(ours[3])["totals"]["cost_usd"], json.loads(theirs[3])["totals"]["totalCost"]
    if abs(costs[0] / costs[1] - 1) > 0.01:
        sys.exit(f"the costs differ: {costs}")
    print(f"{size / 1e6:.0f} MB, {sessions} sessions, ${costs[0]:,.2f}, {os.cpu_count()} cores")
    print(f"acr report cost: {ours[0]:.2f} s; ccusage: {theirs[0]:.2f} s")
    print(f"CPU of the command: {ours[1]:.2f} s, without its server; ccusage's: {theirs[1]:.2f} s")
    print(f"{theirs[0] / ours[0]:.1f}× as fast (target: at least {TARGET_RATIO}×)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("homes", type=Path, nargs="*", help="folders laid out as a host's home")
    parser.add_argument("--ccusage", default="node_modules/.bin/ccusage")
    parser.add_argument("--megabytes", type=int, default=500, help="0 leaves out the timing")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if not (found := shutil.which(options.ccusage)):
        sys.exit(f"There is no {options.ccusage}. Install it, or name it with --ccusage.")
    ccusage = os.path.abspath(found)
    with tempfile.TemporaryDirectory() as name:
        explained = [explain(ccusage, folder.resolve(), Path(name)) for folder in options.homes]
        if options.megabytes:
            race(ccusage, options.megabytes, options.rounds, Path(name))
    if not all(explained):
        sys.exit("A difference over 1% is not explained.")


if __name__ == "__main__":
    main()
