import os
import shutil
import sys
from pathlib import Path

from upper.skill.verification.serve import serving

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "login-app"


def copy_example(folder, *switches):
    copy = shutil.copytree(EXAMPLE, folder / "login-app", ignore=shutil.ignore_patterns("*-workspace", "artifacts"))
    (copy / "app" / "switches.txt").write_text("\n".join(switches))
    return copy


def running_app(*switches):
    return serving([sys.executable, "app.py", *switches], EXAMPLE / "app", os.environ)
