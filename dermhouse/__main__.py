"""The command's entry point."""

import atexit
import gc

lazy from dermhouse import cli


def main() -> None:
    # Imports make many objects and no garbage, so collecting as often as usual, and again at exit, only delays.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    cli.main()


if __name__ == "__main__":
    main()
