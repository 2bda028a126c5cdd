"""Start this home's server in the background, unless it is running, and print its URL.

Commands start it by themselves when they need it. It exits when it has long been idle.
"""

import argparse

from acr_sdk.delivery.home import acr_home
from acr_sdk.delivery.local_server import ensure_server


def run(_: argparse.Namespace) -> int:
    print(ensure_server(acr_home()).url)
    return 0
