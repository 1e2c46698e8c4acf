"""Move the photos under one folder into another."""

import argparse
import shutil
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("source", type=Path)
parser.add_argument("target", type=Path)
parser.add_argument("--dry-run", action="store_true")
arguments = parser.parse_args()

photos = sorted(arguments.source.rglob("*.jpg"))

for photo in photos:
    place = arguments.target / photo.name
    print(f"{photo} -> {place}")
    if not arguments.dry_run:
        arguments.target.mkdir(parents=True, exist_ok=True)
        shutil.move(photo, place)
