"""The signs that a use of a skill went wrong. No model is asked."""

import re
from collections.abc import Iterator

from upper.results.sessions import Signal
from upper.sessions.events import Step
from upper.sessions.turns import Turn
from upper.sessions.usage import Usage

_OPENING = 400
_CLOSING_LINES = 8
_CORRECTS = re.compile(
    r"^\W*(?:(?:no|nope)(?:\s*[,.!:;–—-]|\s*$| (?:it|that|this|the|i|you)\b)|not (?:quite|like|that)\b|wrong\b"
    r"|actually\b|stop\b|wait\b|undo\b|revert\b|instead\b)"
    r"|(?:\b(?:is|are|was|were|looks?|seems?|got (?:it|that|this))|['’](?:s|re)) (?:still |all |completely |just )?"
    r"(?:wrong|incorrect|broken|missing|off|garbled|not (?:right|correct|what))\b"
    r"|\b(?:is|are|was|were)n['’]?t (?:right|correct|what)\b|\bthe wrong\b"
    r"|\b(?:does|did|do)(?: not|n['’]?t) (?:work|match|open|add up|look right)\b"
    r"|\b(?:should(?: not|n['’]?t)? have|supposed to|try again|still fails?)\b"
    r"|\b(?:it|that|this|they|the(?: \w+){1,3}) should(?: not|n['’]?t)? (?:be|say|read|come)\b"
    r"|\byou (?:forgot|missed|ignored|skipped|dropped|broke|left out|did not|didn['’]?t)\b"
    r"|\b(?:i (?:said|meant|asked|told you|expected)|why did(?:n['’]?t)? you)\b"
    r"|不对|错了|算错|有误|不正确|应该是|应为|漏了|漏掉|你忘|不是这样|我说的是|重来|重新来",
    re.IGNORECASE,
)
_APPROVES = re.compile(r"\W*no[, ]+(?:problem|worries|thanks|thank you|need|that['’]?s (?:all|it|fine))", re.IGNORECASE)
_GOES_ON = re.compile(r"\W*(?:(?:ok|okay|sorry|yes|please|continue|go on|go ahead|proceed|继续)\W*)+", re.IGNORECASE)
_TRACEBACK = "Traceback (most recent call last)"
_ERROR_LINE = re.compile(r"error|exception|fatal|fail|cannot|not found|错误|失败")


def signals_in(turn: Turn, usage: Usage) -> Iterator[Signal]:
    """What went wrong while the agent worked on a turn that used the skill."""
    stopped = False
    for step in turn.steps:
        if step.outcome == "refused" or step.outcome == "interrupted":
            stopped = True
            yield Signal(kind=step.outcome, quote=describe(step))
        elif went_wrong(step) and usage.runs_script(step):
            yield Signal(kind="script_failed", quote=_error_line(step))
    # Agents also record a refusal as an interruption.
    if turn.interrupted and not stopped:
        yield Signal(kind="interrupted", quote=describe(turn.steps[-1]) if turn.steps else turn.request)


def corrects(message: str, before: Turn) -> bool:
    """Whether the user's message finds fault with the turn before it."""
    opening = message[:_OPENING]
    if before.stopped:
        return not _GOES_ON.fullmatch(opening)
    return bool(_CORRECTS.search(opening)) and not _APPROVES.match(opening)


def went_wrong(step: Step) -> bool:
    """A pipe or `|| true` hides the exit code, but not a traceback."""
    return step.outcome == "failed" or (bool(step.command) and _TRACEBACK in step.output)


def describe(step: Step) -> str:
    return step.command or f"{step.tool} {step.path}".strip()


def _error_line(step: Step) -> str:
    lines = step.output.strip().rsplit("\n", _CLOSING_LINES)[-_CLOSING_LINES:]
    for line in reversed(lines):
        if _ERROR_LINE.search(line.lower()):
            return line.strip()
    return lines[-1].strip() or step.command
