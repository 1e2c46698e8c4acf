"""Cells that name no column fill the free ones from the left."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

skill = Path(sys.argv[1]).resolve()
cells = [{"col": 1, "text": "One"}, {"text": "Two"}, {"text": "Three"}, {"col": 5, "text": "Five"}]
definition = {"columns": 5, "areas": [{"name": "Head", "rows": [{"cells": cells}]}]}
Path("layout.json").write_text(json.dumps(definition))

command = [sys.executable, skill / "scripts/mxl-compile.py", "-JsonPath", "layout.json", "-OutputPath", "Template.xml"]
subprocess.run(command, check=True)
columns = {}
column = -1
for cell in ElementTree.parse("Template.xml").findall(".//{*}row/{*}c"):
    # A cell with no index follows the one before it.
    column = int(cell.findtext("{*}i", column + 1))
    columns[cell.findtext(".//{*}content")] = column
assert columns == {"One": 0, "Two": 1, "Three": 2, "Five": 4}, columns
