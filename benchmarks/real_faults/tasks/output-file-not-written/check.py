"""--output takes a file as well as a folder."""

import subprocess
import sys
from pathlib import Path

skill = Path(sys.argv[1]).resolve()


def fixer(*arguments):
    command = [sys.executable, skill / "scripts/fix_transcription.py", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, f"{arguments} failed: {done.stdout}{done.stderr}"


fixer("--init")
fixer("--add", "杰米尼普罗", "GeminiPro", "--domain", "general", "--force")
Path("talk.md").write_text("我们用杰米尼普罗。\n")

fixer("--input", "talk.md", "--domain", "general", "--stage", "1", "--output", "clean.md")
assert Path("clean.md").is_file(), "clean.md is not a file"
assert "我们用GeminiPro。" in Path("clean.md").read_text(), "clean.md is not the corrected transcript"

fixer("--input", "talk.md", "--domain", "general", "--stage", "1", "--output", "results")
assert Path("results/talk_stage1.md").is_file(), "a folder no longer works as --output"
