"""Start the command line. Ctrl-C is taken over first, since the imports take a moment."""

import os
import signal
import sys


def main() -> None:
    signal.signal(signal.SIGINT, _leave)
    from upper.cli import app

    app.main()


def _leave(*_: object) -> None:
    """Nothing has been started yet, and an import may swallow or disguise a KeyboardInterrupt."""
    os.write(2, b"upper: interrupted\n")
    if "--json" in sys.argv:
        os.write(1, b'{"error": {"message": "interrupted", "file": null, "line": null}}\n')
    os._exit(130)


if __name__ == "__main__":
    main()
