"""The entry point of `acr-mcp`."""

import argparse

from acr_sdk import __version__
from acr_sdk.errors import ACRError
from acr_sdk.settings import env


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="acr-mcp",
        description="ACR's MCP server, on stdin and stdout. ACR_ADVANCED=1 adds the advanced tools.",
        epilog="For Claude Code: claude mcp add --scope user acr -- acr-mcp",
    )
    parser.add_argument("--version", action="version", version=f"acr-mcp {__version__}")
    parser.parse_args(argv)
    from acr_mcp.server import serve  # The `mcp` package takes a second to import.

    try:
        serve(is_advanced=env.advanced)
    except ACRError as error:
        parser.exit(1, f"acr-mcp: {error}\n")
    except KeyboardInterrupt:
        return 130
    return 0
