"""Send what is in the spool now, rather than in the background."""

import argparse

from acr_hook.shipping.shipper import flush
from acr_sdk.contracts.formatting import counted
from acr_sdk.delivery.connection import Connection


def run(_: argparse.Namespace) -> int:
    result = flush(Connection())
    print(f"Sent {counted(result.shipped, 'receipt')}.")
    if result.set_aside:
        print(f"Set {result.set_aside:,} aside as invalid: `acr-hook status --set-aside` says why.")
    return 0
