"""Installs this checkout into .venv, then sets ACR up (`init`) or runs the checks (`test`, `quick`).

It needs only Python 3.11 or later. Further arguments go to `acr init`, or to pytest.
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")
TOOLS = ROOT / ".tools"
# What the tests start, each with the package that brings it.
FROM_DEBIAN = {"chromium": "chromium", "initdb": "postgresql", "redis-server": "redis-server", "npm": "npm"}
FROM_CONDA_FORGE = {"weed": "seaweedfs", "actionlint": "actionlint"}
LINTERS = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports", "--no-logo"])
# The rules of time, the readers, the merge and the wording: what most changes touch, in under a minute.
QUICK = (
    *("tests/lenses/test_friction.py", "tests/lenses/test_counting_lenses.py", "tests/present"),
    *("tests/hook/test_shell.py", "tests/hook/test_claude_code.py", "tests/hook/test_other_hosts.py"),
    *("tests/warehouse/test_merge.py", "tests/advice/test_allow_rules.py", "tests/advice/test_why.py"),
)


def run(program: str, *arguments: object, cwd: Path | None = ROOT) -> int:
    """Runs a program, from .venv if it is there."""
    path = shutil.which(program, path=PROGRAMS) or program
    return subprocess.run([path, *map(str, arguments)], cwd=cwd).returncode


def install(extra: str = "") -> None:
    print("Installing into .venv …", flush=True)
    if not shutil.which("pip", path=PROGRAMS):
        venv.create(PROGRAMS.parent, with_pip=True, symlinks=os.name != "nt")
    pip = ("python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
    project = ("--editable", f".{extra}")
    # uv takes seconds where pip takes a minute, but only pip reads pip's own settings for a mirror.
    uv = ("uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", PROGRAMS.parent)
    if (run(*pip, "uv") or run(*uv, *project)) and run(*pip, *project):
        sys.exit("The installation failed; the cause is above.")


def absent(packages: dict[str, str]) -> list[str]:
    # Debian keeps Postgres's programs off the PATH.
    path = os.pathsep.join([os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))])
    return [package for program, package in packages.items() if not shutil.which(program, path=path)]


def install_test_programs() -> None:
    """Installs what it can without asking for rights. Tests that need the rest skip, and say so."""
    os.environ["PATH"] = os.pathsep.join([os.environ["PATH"], str(TOOLS / "bin")])
    if (wanted := absent(FROM_DEBIAN)) and shutil.which("apt-get") and os.geteuid() == 0:
        os.environ["DEBIAN_FRONTEND"] = "noninteractive"
        run("apt-get", "update", "-qq")
        run("apt-get", "install", "-qq", "--no-install-recommends", *wanted)
    if (wanted := absent(FROM_CONDA_FORGE)) and shutil.which("micromamba"):
        action = "install" if TOOLS.exists() else "create"
        run("micromamba", action, "-qy", "--prefix", TOOLS, "--channel", "conda-forge", *wanted)
    if wanted := absent(FROM_DEBIAN | FROM_CONDA_FORGE):
        print(f"Not installed, so the tests that need them will skip: {', '.join(wanted)}.", flush=True)


def init(arguments: list[str]) -> int:
    install()
    code = run("acr", "init", *arguments, cwd=None)
    if code == 0 and not shutil.which("acr"):
        print(f"\nThe commands are in {PROGRAMS}. Add that folder to your PATH.")
    return code


def test(arguments: list[str]) -> int:
    install("[dev]")
    install_test_programs()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    failed = [] if arguments else [" ".join(linter) for linter in LINTERS if run(*linter)]
    # Many tests wait for a server, hence the spare worker. A file's tests share one worker and its servers.
    workers = min((os.cpu_count() or 1) + 1, 6)
    code = run("pytest", f"--numprocesses={workers}", "--dist=loadfile", *arguments)
    return code or (sys.exit(f"Failed: {', '.join(failed)}.") if failed else 0)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("ACR needs Python 3.11 or later.")
    actions = {"init": init, "test": test, "quick": lambda arguments: test([*QUICK, *arguments])}
    if len(sys.argv) < 2 or sys.argv[1] not in actions:
        sys.exit(f"usage: python3 scripts/bootstrap.py init|test|quick [ARGUMENT ...]\n\n{__doc__}")
    sys.exit(actions[sys.argv[1]](sys.argv[2:]))
