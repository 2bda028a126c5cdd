"""Say what is broken, and how to fix it. Exits 1 if anything is."""

import argparse
import json
from dataclasses import asdict

from acr_cli.terminal import plain, style


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a list of name, ok, detail and fix")


def run(arguments: argparse.Namespace) -> int:
    from acr_cli.checkup import findings

    found = findings()
    if arguments.json:
        print(json.dumps([asdict(finding) for finding in found], indent=2))
    else:
        for finding in found:
            mark = style("ok ", "green") if finding.ok else style("FIX", "red")
            print(f"{mark}  {plain(finding.name)}: {plain(finding.detail)}")
            if finding.fix:
                print(f"     → {plain(finding.fix)}")
    return 0 if all(finding.ok for finding in found) else 1
