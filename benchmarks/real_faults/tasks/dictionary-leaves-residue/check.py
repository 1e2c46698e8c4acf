"""A longer rule wins over a shorter one that it starts with."""

import subprocess
import sys
from pathlib import Path

skill = Path(sys.argv[1]).resolve()


def fixer(*arguments):
    command = [sys.executable, skill / "scripts/fix_transcription.py", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, f"{arguments} failed: {done.stdout}{done.stderr}"


fixer("--init")
fixer("--add", "杰米尼", "Gemini", "--domain", "general", "--force")
fixer("--add", "杰米尼普罗", "GeminiPro", "--domain", "general", "--force")
Path("talk.md").write_text("我们用杰米尼普罗。\n他们用杰米尼。\n")

fixer("--input", "talk.md", "--domain", "general", "--stage", "1")
result = Path("talk_stage1.md").read_text()
assert "我们用GeminiPro。" in result and "他们用Gemini。" in result, result
