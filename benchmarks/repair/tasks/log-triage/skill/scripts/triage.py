"""Rank the entries of a log by frequency."""

import argparse
import re
from collections import Counter

LEVELS = ["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"]
ENTRY = re.compile(rf"\S+ ({'|'.join(LEVELS)}) (.+)")


def problems(lines, lowest):
    for line in lines:
        match = ENTRY.match(line)
        if match and LEVELS.index(match[1]) >= LEVELS.index(lowest):
            yield match[1], re.sub(r"\d+", "N", match[2].strip())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log")
    parser.add_argument("--level", choices=LEVELS, required=True, help="the lowest level to count")
    parser.add_argument("--top", type=int, default=10)
    arguments = parser.parse_args()
    with open(arguments.log, encoding="utf-8", errors="replace") as file:
        counts = Counter(problems(file, arguments.level))
    for (level, message), count in counts.most_common(arguments.top):
        print(f"{count}x {level} {message}")
    if not counts:
        print("No problems found.")


if __name__ == "__main__":
    main()
