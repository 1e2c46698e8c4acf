"""One repair by the real `upper fix`, with a process for each trial and the fixer behind a loopback server."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from benchmarks.noisy import world
from benchmarks.noisy.stage import Ending, write_skill
from tests.support.model_server import API_KEY, ModelServer, Seen, call
from upper.system.files import scratch_dir


def repair_through_command(situation: str, seed: int) -> Ending:
    simulated = world.World(situation, seed)
    with scratch_dir() as folder, ModelServer() as server:
        server.respond = lambda seen: _reply(simulated, seen)
        skill = write_skill(folder / "noisy", [situation, str(seed), str(folder / "runs")])
        env = {
            "HOME": str(folder),
            "PATH": os.environ["PATH"],
            "OPENAI_BASE_URL": server.url,
            "OPENAI_API_KEY": API_KEY,
        }
        fixed = _upper(env, "fix", skill, "--fixer", "openai/scripted")
        outcome = fixed["skills"][0]
        if outcome["branch"]:
            _upper(env, "apply", skill)
        text = (skill / "SKILL.md").read_text()
        return Ending.of(simulated, outcome["status"], text, fixed["spent"]["runs"], outcome["waits"])


def _upper(env: dict[str, str], *arguments: str | Path) -> dict:
    done = subprocess.run([sys.executable, "-m", "upper", *arguments, "--json"], env=env, capture_output=True)
    return json.loads(done.stdout)


def _reply(simulated: world.World, seen: Seen) -> object:
    if "propose_patch" not in seen.tools:
        # For the reviewer. The writer of sibling cases gets the same, and so writes none.
        return {"reasoning": "It adds general rules.", "shortcut": "none"}
    skill, _, rest = seen.messages[0]["content"].partition("## What fails")
    failures = re.split(r"^## ", rest, flags=re.MULTILINE)[0]
    shown = set(re.findall(r"^This check FAILED: .*?(word\dx\d)", failures, re.MULTILINE))
    edits = []
    for line in simulated.new_lines(skill, shown):
        edits.append(call("edit_file", path="SKILL.md", old=world.LAST_LINE, new=line + world.LAST_LINE))
    return [*edits, call("propose_patch", cause="instructions", summary="Mend the rules", evidence="Checks failed.")]
