"""The child process that parses one file: `input` in its folder becomes `output.json`."""

import json
import resource
import sys
from contextlib import suppress
from pathlib import Path

from upper.documents.parse import parse

_MAX_MEMORY_BYTES = 3 * 2**30


def main() -> None:
    # macOS refuses this limit, which leaves the time limit.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    name = sys.stdin.buffer.read().decode()
    document = parse(name, Path("input").read_bytes())
    pictures = [(picture.label, picture.media_type, picture.base64) for picture in document.pictures]
    Path("output.json").write_text(json.dumps({**vars(document), "pictures": pictures}), encoding="ascii")


if __name__ == "__main__":
    main()
