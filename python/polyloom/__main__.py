"""The `polyloom` command."""

import os
import signal
import sys

from polyloom._native import run_command


def main() -> int:
    """Runs the command line, and gives its status."""
    # The command never returns to the interpreter, so Python's handler would only swallow Ctrl-C.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_command(["polyloom", *sys.argv[1:]], sys.executable, os.path.abspath(sys.argv[0]))


if __name__ == "__main__":
    sys.exit(main())
