"""The command line: it parses, calls `Warehouse`, and prints."""

import os
import sys

from dermhouse.errors import DermhouseError

from . import adapting, building, reading, reporting  # noqa: F401  (importing them registers their commands)
from .app import app


def main() -> None:
    try:
        app(prog_name="dermhouse")
    except DermhouseError as error:
        sys.exit(f"Error: {error}")
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
