"""Commands run in this process, which spares each the start of an interpreter."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout

from acr_cli.main import main


def command(*arguments, code=0):
    """What it printed, on either stream."""
    output = io.StringIO()
    with redirect_stdout(output), redirect_stderr(output):
        assert main(list(map(str, arguments))) == code, output.getvalue()
    return output.getvalue()


def answer(*arguments):
    return json.loads(command(*arguments, "--json"))
