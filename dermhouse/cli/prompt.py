"""SQL at a prompt."""

import readline
import sys
from contextlib import suppress

from dermhouse.commands import Warehouse
from dermhouse.errors import DermhouseError
from dermhouse.warehouse.folder import Folder

from .tables import show_query


def converse(warehouse: Warehouse, format: str) -> None:
    """Each statement sees the latest committed state, and no lock is held between them."""
    warehouse.connect().close()
    history = Folder(warehouse.path).sql_history
    with suppress(OSError):
        readline.read_history_file(history)
    readline.set_history_length(1000)
    print("End a statement with a semicolon. SHOW TABLES; lists the relations. Ctrl-D leaves.", file=sys.stderr)
    lines: list[str] = []
    while True:
        try:
            lines.append(input("      ...> " if lines else "dermhouse> "))
            script = "\n".join(lines).strip()
            if script.rstrip(";").lower() in ("exit", "quit", ".exit", ".quit"):
                return
            if script.endswith(";") or not script:
                lines = []
                with suppress(OSError):  # a warehouse on a read-only disk keeps none
                    readline.write_history_file(history)
                if script:
                    show_query(warehouse, script, format)
        except DermhouseError as error:
            print(f"Error: {error}", file=sys.stderr)
        except KeyboardInterrupt:
            lines = []
            print()
        except EOFError:
            print()
            return
