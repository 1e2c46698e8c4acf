"""Print the version that a list of commit subjects calls for."""

import re
import sys
from pathlib import Path

SUBJECT = re.compile(r"(?P<type>[a-z]+)(?P<breaking>!)?: ")
VERSION = re.compile(r"(v?)(\d+)\.(\d+)\.(\d+)")
NONE, PATCH, MINOR, MAJOR = range(4)
LEVELS = {"feat": MINOR, "fix": PATCH, "perf": PATCH}


def level_of(subject):
    match = SUBJECT.match(subject)
    if not match:
        return NONE
    return MAJOR if match["breaking"] else LEVELS.get(match["type"], NONE)


def raised(version, level):
    match = VERSION.fullmatch(version)
    if not match:
        sys.exit(f"{version} is not MAJOR.MINOR.PATCH")
    major, minor, patch = map(int, match.groups()[1:])
    if level == MAJOR and major > 0:
        return f"{match[1]}{major + 1}.0.0"
    if level >= MINOR:
        return f"{match[1]}{major}.{minor + 1}.0"
    return f"{match[1]}{major}.{minor}.{patch + 1}"


def main(version, commits):
    deciding = max(Path(commits).read_text(encoding="utf-8").splitlines(), key=level_of, default="")
    if level_of(deciding) == NONE:
        print("Next version: none\nReason: nothing that users would notice")
    else:
        print(f"Next version: {raised(version, level_of(deciding))}\nReason: {deciding}")


if __name__ == "__main__":
    main(*sys.argv[1:])
