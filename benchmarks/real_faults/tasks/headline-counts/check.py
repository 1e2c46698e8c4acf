"""Each sample line has the length that is given for it."""

import re
import sys
from pathlib import Path

skill = Path(sys.argv[1]).resolve()
samples = re.findall(r'"([^"\n]+)" \((\d+)[^)]*\)', (skill / "SKILL.md").read_text())
assert len(samples) >= 4, "the samples with their lengths are gone"
wrong = [(text, stated, len(text)) for text, stated in samples if len(text) != int(stated)]
assert not wrong, f"text, stated length and real length: {wrong}"
