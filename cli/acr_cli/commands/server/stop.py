"""Stop this home's server. The next command that needs it starts it again."""

import argparse

from acr_sdk.delivery.home import acr_home
from acr_sdk.delivery.local_server import stop_server


def run(_: argparse.Namespace) -> int:
    print("Stopped the server." if stop_server(acr_home()) else "No server was running.")
    return 0
