"""Time `upper lint` on a generated catalogue, start-up included. The target is under 5 s for 1,000 skills."""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STEP = (
    "{n}. Open the ledger of team {team}, compare `amount` with the [rates](references/rates.md), and note any gap.\n"
)
FUNCTION = '''

def step_{n}(rows, limit={team}):
    """Keep the rows whose amount is within the limit."""
    kept = [row for row in rows if float(row["amount"]) <= limit]
    return sorted(kept, key=lambda row: (row["date"], row["id"]))
'''
SCRIPT = """import json
import sys

import requests
{functions}

print(json.dumps(step_0(requests.get(sys.argv[1], timeout=10).json())))
"""


def write_skill(folder: Path, team: int, script_share: float) -> None:
    """About 8 KB of instructions and a 2 KB reference. Every tenth skill has a broken link."""
    steps = "".join(STEP.format(n=n, team=team) for n in range(1, 75))
    head = f"---\nname: {folder.name}\ndescription: Use when auditing ledger {team}.\nversion: 1.0.0\n---\n"
    files = {
        "SKILL.md": head + steps + ("See [the policy](references/policy.md).\n" if team % 10 == 0 else ""),
        "references/rates.md": f"| Region | Rate for team {team} |\n" * 70,
    }
    if team % 100 < script_share * 100:
        functions = "".join(FUNCTION.format(n=n, team=team) for n in range(8))
        files["scripts/audit.py"] = SCRIPT.format(functions=functions)
        files["requirements.txt"] = "requests==2.32.3\n"
        files["manifest.json"] = json.dumps({"name": folder.name, "version": "1.0.0", "permissions": ["network"]})
        if team % 4 == 0:
            files["scripts/fetch.sh"] = f'#!/bin/bash\ncurl --max-time 10 "$1" -o ledger-{team}.json\n'
        if team % 20 == 0:
            files["scripts/chart.js"] = f"console.log(JSON.stringify({{ team: {team} }}));\n"
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skills", type=int, default=1000)
    parser.add_argument("--with-scripts", type=float, default=0.5, help="The share of skills that have scripts.")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as tree:
        for team in range(options.skills):
            write_skill(Path(tree, f"ledger-{team}"), team, options.with_scripts)
        for _ in range(options.repeats):
            started, cpu = time.perf_counter(), cpu_seconds()
            done = subprocess.run([sys.executable, "-m", "upper", "lint", tree, "--json"], capture_output=True)
            seconds, result = time.perf_counter() - started, json.loads(done.stdout)
            assert len(result["findings"]) == len(range(0, options.skills, 10)), result["findings"][:3]
            print(
                f"{result['skills']} skills: {seconds:.2f} s, {cpu_seconds() - cpu:.2f} s of CPU "
                f"({os.cpu_count()} cores, load {os.getloadavg()[0]:.1f})"
            )


if __name__ == "__main__":
    main()
