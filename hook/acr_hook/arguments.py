"""How the commands of this package parse their arguments."""

import argparse
import sys
from typing import NoReturn


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # Not argparse's 2: from a mistyped or outdated hook entry, that would block the user's tool.
        self.print_usage(sys.stderr)
        self.exit(1, f"{self.prog}: error: {message}\n")
