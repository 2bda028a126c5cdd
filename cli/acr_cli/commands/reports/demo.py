"""See what ACR shows two teams, on a generated fleet in a separate home.

One agent is slow on one API, and one MCP server has an outage. The calls go through the real API
and pipeline, which are not told what was planted. Your own data is neither read nor changed.
"""

import argparse
import os
import shlex
from pathlib import Path

from acr_sdk.delivery.home import acr_home, home_path
from acr_sdk.errors import ACRError

_AGENTS = range(5, 51)
# Settings that win over ACR_HOME.
_ELSEWHERE = ("ACR_API_URL", "ACR_AGENT_ID", "ACR_API_KEY", "ACR_LAKE_URL", "ACR_DATABASE_URL")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--home", type=Path, metavar="DIR", help="its home (default: demo, in ACR_HOME)")
    parser.add_argument("--agents", type=int, default=12, help="the size of the fleet (default: 12)")
    parser.add_argument("--seed", type=int, default=1, help="another seed gives another fleet")


def run(arguments: argparse.Namespace) -> int:
    from acr_cli import reporting
    from acr_cli.demo import build, generator
    from acr_cli.showing import show_blocks
    from acr_cli.terminal import plain, style
    from acr_sdk.contracts.formatting import counted
    from acr_sdk.contracts.zone import local_zone
    from acr_sdk.present import fleet

    if arguments.agents not in _AGENTS:
        raise ACRError(f"--agents must be from {_AGENTS[0]} to {_AGENTS[-1]}.")
    home = (arguments.home or acr_home() / "demo").expanduser().absolute()
    if home.resolve() == home_path().resolve():
        raise ACRError(f"{home} is your own ACR_HOME. Give --home a new folder.")
    in_the_way = [name for name in _ELSEWHERE if os.environ.get(name)]
    connection = build.enter_demo_home(home)
    print(style("Everything below is generated data.", "bold"), flush=True)
    calls = build.send_fleet(connection, arguments.agents, arguments.seed)
    print(f"Sent {counted(calls, 'call')} by {arguments.agents} agents. Running the pipeline…", flush=True)
    build.run_pipeline()
    print(
        f"\nPlanted, without telling ACR:\n"
        f"  {generator.SLOW_TARGET} takes this agent {generator.SLOW_FACTOR:g}× as long as the rest.\n"
        f"  {generator.OUTAGE_TARGET} failed {generator.OUTAGE_FAILURE_RATE:.0%} of all calls for an hour."
    )
    for name in ("network", "friction", "whats-new"):
        body = reporting.fetch(connection, name, {"scope": "week", "tz": local_zone()})
        print()
        reporting.show(name, body)
    key = reporting.operator_key(connection)
    by_team, advice = (
        connection.public("GET", f"/api/v1/operator/{name}", query={"tz": local_zone()}, key=key)
        for name in ("report", "advice")
    )
    print()
    show_blocks("Fleet", by_team, fleet.report(by_team))
    print()
    show_blocks("Fleet advice", advice, fleet.advice(advice))
    setting = plain(f"ACR_HOME={shlex.quote(str(home))}")
    print(f"\nOpen its dashboard:  {setting} acr open")
    print(f"The operator's page: {setting} acr fleet --open")
    print(f"Any other command:   {setting} acr report advice")
    print(f"To be rid of it:     {setting} acr stop, then delete that folder")
    if in_the_way:
        print(f"Unset {', '.join(in_the_way)} first, or those commands will use your own data.")
    return 0
