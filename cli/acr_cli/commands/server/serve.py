"""Run the API in the foreground.

Other commands start a server by themselves when they need one; this is for a fixed port or a fleet.
"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, help="port (default: the last one used, else a free one)")
    parser.add_argument("--on-demand", action="store_true", help="exit when idle, as when a client starts it")
    parser.add_argument(
        "--keyless",
        action="store_true",
        help="for older ACR clients: agents that register meanwhile need no key (loopback only)",
    )
    parser.add_argument(
        "--open-network",
        action="store_true",
        help="listen beyond loopback with no ACR_ENROLMENT_TOKEN, so that anyone may register",
    )


def run(arguments: argparse.Namespace) -> int:
    from acr_api.serve import serve

    serve(
        arguments.host,
        arguments.port,
        on_demand=arguments.on_demand,
        keyless=arguments.keyless,
        open_network=arguments.open_network,
    )
    return 0
