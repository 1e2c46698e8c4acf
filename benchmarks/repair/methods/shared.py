"""What both baselines are told, and how a skill passes through a model as one text."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from benchmarks.repair.stage import Stage
from upper.evaluate.budget import Budget, MeteredModel
from upper.models.protocol import Message, Request
from upper.models.select import choose_fixer, open_model
from upper.results.trial import Trial
from upper.skill.model import SKILL_FILE
from upper.skill.snapshot import Snapshot
from upper.system.text import clip

GOAL = "Repair this Agent Skill so that an agent that follows it passes its eval cases, and other requests like them."
RULES = (
    "Make general changes: never copy a case's input or answer into the skill. If a case, the environment or the app "
    "under test is at fault, leave the skill as it is. Keep the frontmatter."
)
LAYOUT = "Each file starts with a line `=== path ===`. You may add files. A file that you leave out stays as it is."
SMALL_REPLY_TOKENS = 500

_HEADER = re.compile(r"^=== (\S+) ===[ \t]*\n", re.MULTILINE)
_FRONTMATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
_FENCED = re.compile(r"\A(`{3,})\w*\n(.*)\n\1\Z", re.DOTALL)
# GEPA takes three backticks off a longer fence.
_REST_OF_A_FENCE = re.compile(r"\n`{1,2}\Z")


def rules_for(files: Snapshot) -> str:
    return RULES if len(files) == 1 else f"{RULES} {LAYOUT}"


def pack(files: Snapshot) -> str:
    if len(files) == 1:
        return files.text(SKILL_FILE) or ""
    return "\n".join(f"=== {path} ===\n{file.text}" for path, file in files.items())


def unpack(text: str, shipped: Snapshot) -> Snapshot:
    """Forgiving, so that no baseline loses on form: fences go, and dropped frontmatter comes back."""
    _, *parts = _HEADER.split(_unfenced(text) + "\n")
    written = dict(zip(parts[::2], parts[1::2], strict=True))
    if not written and len(shipped) == 1:
        written = {SKILL_FILE: text}
    files = shipped
    for path, content in written.items():
        if content.strip() and _in_skill(path):
            files = files.with_text(path, _unfenced(content) + "\n")
    skill, header = files.text(SKILL_FILE) or "", _FRONTMATTER.match(shipped.text(SKILL_FILE) or "")
    return files.with_text(SKILL_FILE, f"{header[0]}\n{skill}") if header and not _FRONTMATTER.match(skill) else files


def _unfenced(text: str) -> str:
    fenced = _FENCED.match(text.strip())
    return _REST_OF_A_FENCE.sub("", (fenced[2] if fenced else text).strip())


def _in_skill(path: str) -> bool:
    parts = PurePosixPath(path).parts
    return bool(parts) and parts[0] not in ("/", "evals") and ".." not in parts


def feedback(stage: Stage, trial: Trial) -> str:
    """All that a trial shows: the request and its files, what the agent did, and each check."""
    files = next((case.files for case in stage.task.visible.values() if case.prompt == trial.prompt), {})
    lines = [f"Request: {trial.prompt}", *(f"File {name}:\n{text.rstrip()}" for name, text in files.items())]
    if trial.skill_loaded is False:
        lines.append("The agent did not load the skill.")
    lines += [f"Tool call: {e.tool_call.name} {e.tool_call.arguments}" for e in trial.transcript if e.tool_call]
    lines.append(f"Reply: {clip(trial.response or trial.error, 2000)}")
    lines += [f"{'Passed' if check.passed else 'FAILED'}: {check.text}" for check in trial.checks]
    return "\n".join(lines)


def all_passed(trials: Sequence[Trial]) -> bool:
    return all(trial.passed for trial in trials)


def ask_fixer(stage: Stage, budget: Budget, prompt: str) -> str:
    model = MeteredModel(open_model(choose_fixer(stage.options.fixer)), budget)
    messages = [Message(role="user", content=prompt)]
    limit = SMALL_REPLY_TOKENS if model.small else None
    return model.complete(Request("You repair Agent Skills.", messages, max_tokens=limit)).message.content
