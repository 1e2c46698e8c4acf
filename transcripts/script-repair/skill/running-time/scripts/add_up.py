"""Print the running time of a playlist."""

import sys
from pathlib import Path

lengths = [line.split()[-1] for line in Path(sys.argv[1]).read_text().splitlines() if line.strip()]
total = sum(float(length.replace(":", ".")) for length in lengths)
print(f"Total: {total:.2f}".replace(".", ":"))
