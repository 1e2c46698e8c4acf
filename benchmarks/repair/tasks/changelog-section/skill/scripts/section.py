"""Print one version's section of a changelog."""

import re
import sys
from pathlib import Path

HEADING = re.compile(r"## \[?v?([^\]\s]+)")


def sections(text):
    found, current = {}, None
    for line in text.splitlines():
        if match := HEADING.match(line):
            current = found.setdefault(match[1], [])
        elif current is not None:
            current.append(line)
    return {version: "\n".join(lines).strip() for version, lines in found.items()}


def main(path, version):
    found = sections(Path(path).read_text(encoding="utf-8-sig"))
    wanted = version.removeprefix("v")
    if wanted in found:
        print(found[wanted] or "This release has no entries.")
    else:
        print(f"No version {wanted}. The changelog has: {', '.join(found)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
