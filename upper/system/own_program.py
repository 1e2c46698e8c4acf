"""Start one of upper's own modules as a program."""

import json
import sys
from pathlib import Path

_START = (
    "import json, runpy, sys; sys.path[:] = json.loads(sys.argv.pop(1)); "
    "runpy.run_module(sys.argv.pop(1), run_name='__main__')"
)


def own_program(module: str) -> list[str]:
    """Return a command line that finds this copy of upper, whatever folder and variables it is started with."""
    search_path = [str(Path(__file__).resolve().parents[2])]
    search_path += [entry for entry in sys.path if Path(entry).is_absolute()]
    return [sys.executable, "-I", "-S", "-c", _START, json.dumps(search_path), module]
