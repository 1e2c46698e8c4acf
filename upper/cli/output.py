"""Exit codes, and the one JSON object that `--json` puts on standard output."""

import json
import sys
from typing import Any

from upper.system.errors import UpperError
from upper.system.secrets import redact, redact_data
from upper.system.text import CONTROL_CODES

OK, FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


def print_json(value: Any) -> None:
    print(json.dumps(redact_data(value), ensure_ascii=False, indent=2), flush=True)


def print_json_by_key(value: dict[str, Any]) -> None:
    """Print one line for each key, where indenting it all would fill several screens."""
    lines = [f"  {json.dumps(key)}: {json.dumps(item, ensure_ascii=False)}" for key, item in redact_data(value).items()]
    print("{\n" + ",\n".join(lines) + "\n}", flush=True)


def print_error(error: UpperError, as_json: bool) -> None:
    print(f"upper: {CONTROL_CODES.sub('?', redact(str(error)))}", file=sys.stderr)
    if as_json:
        print_json(error.as_json())
