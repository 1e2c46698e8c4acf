"""Conversations made with the real agents on the scripted model, in which a skill's script fails on an input file.

They need the `real_agents` fixture, and are stored where each agent stores them, under the test's own HOME.
"""

import json
import os
import subprocess
from pathlib import Path

from tests.support.files import commit_all, write_files
from tests.support.hosts import codex_command
from tests.support.model_server import API_KEY, call

SKILL = """\
---
name: invoice-total
description: Adds up the amounts of an invoice. Use when asked for the total of an invoice in a CSV file.
---
Run `python3 scripts/total.py FILE` and report the total that it prints. Amounts may have thousands separators.
"""
SCRIPT = """\
import csv
import sys

with open(sys.argv[1], newline="") as source:
    amounts = [float(row["amount"]) for row in csv.DictReader(source)]
print(f"{sum(amounts):,.2f}")
"""
INVOICE = 'item,contact,amount\nDesk,dana.reyes@northwind.io,"1,200.00"\nCable,dana.reyes@northwind.io,4.50\n'
REQUEST = "What is the total of the invoice in march.csv?"
ANSWER = "The total is 4.50."
CORRECTION = "No, that is wrong. It should be 1,204.50."
SKILL_FOLDERS = {
    "claude_code": ".claude/skills",
    "codex": ".agents/skills",
    "qwen_code": ".qwen/skills",
    "opencode": ".opencode/skills",
}


def make_project(folder, agent):
    """Write a Git repository with the faulty skill, and an invoice that is not committed. Gives the skill's folder."""
    skill = folder / SKILL_FOLDERS[agent] / "invoice-total"
    write_files(skill, {"SKILL.md": SKILL, "scripts/total.py": SCRIPT})
    commit_all(folder)
    write_files(folder, {"march.csv": INVOICE})
    return skill


def hold_failing_conversation(agent, server, folder):
    """Ask for a total, see the script crash and the agent guess, then correct it. Gives the skill's folder."""
    skill = make_project(folder, agent)
    server.script(*_steps(agent, skill, folder), ANSWER, "Sorry about that.")
    say(agent, server, folder, REQUEST)
    say(agent, server, folder, CORRECTION, resume=True)
    return skill


def say(agent, server, folder, prompt, resume=False):
    """Send one prompt, in a new conversation or in the latest."""
    command, variables = _COMMANDS[agent](server, resume)
    env = {**os.environ, **variables, "PWD": str(folder)}
    done = subprocess.run(command, cwd=folder, env=env, input=prompt, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr


def _steps(agent, skill, folder):
    run = f"python3 {skill}/scripts/total.py march.csv"
    invoice = str(folder / "march.csv")
    if agent == "claude_code":
        return [call("Skill", skill=skill.name), call("Bash", command=run), call("Read", file_path=invoice)]
    if agent == "qwen_code":
        shell = call("run_shell_command", command=run)
        return [call("skill", skill=skill.name), shell, call("read_file", file_path=invoice)]
    if agent == "opencode":
        shell = call("bash", command=run, description="Add up")
        return [call("skill", name=skill.name), shell, call("read", filePath=invoice)]
    commands = [f"cat {skill.relative_to(folder)}/SKILL.md", run, "cat march.csv"]
    return [call("exec_command", cmd=command, login=False) for command in commands]


def _claude_code(_server, resume):
    command = ["claude", "-p", "--permission-mode", "dontAsk", "--allowedTools", "Bash,Read,Edit,Write,Skill"]
    if resume:
        command.append("--continue")
    return command, {}


def _codex(server, resume):
    command = codex_command(server)
    if resume:
        command += ["resume", "--last"]
    return [*command, "-"], {}


def _qwen_code(_server, resume):
    settings = {
        "general": {"enableAutoUpdate": False},
        "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
    }
    write_files(Path.home(), {".qwen/settings.json": json.dumps(settings)})
    command = ["qwen", "--auth-type", "openai", "-y"]
    if resume:
        command.append("--continue")
    return command, {"OPENAI_MODEL": "mock"}


def _opencode(server, resume):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "models": {"m": {}},
        "options": {"baseURL": server.url, "apiKey": API_KEY},
    }
    config = {"share": "disabled", "model": "mock/m", "enabled_providers": ["mock"], "provider": {"mock": provider}}
    command = ["opencode", "run", "--title", "Invoice", "--auto"]
    if resume:
        command.append("--continue")
    return command, {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}


_COMMANDS = {"claude_code": _claude_code, "codex": _codex, "qwen_code": _qwen_code, "opencode": _opencode}
