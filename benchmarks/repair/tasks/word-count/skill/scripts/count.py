"""Count the billable words of a document."""

import re
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

PRICE = Decimal("0.12")
WORD = re.compile(r"[^\W_]+")
CODE = re.compile(r"^`{3}.*?^`{3}", re.DOTALL | re.MULTILINE)


def read(path):
    if path.suffix != ".pages":
        return path.read_text(encoding="utf-8-sig")
    try:
        return subprocess.run(["pages2txt", path], capture_output=True, text=True, check=True).stdout
    except FileNotFoundError:
        sys.exit("pages2txt: command not found")


def main(document):
    words = len(WORD.findall(CODE.sub("", read(Path(document)))))
    print(f"Words: {words}\nQuote: {words * PRICE} EUR")


if __name__ == "__main__":
    main(*sys.argv[1:])
