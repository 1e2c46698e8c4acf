"""`too_large`: growth of what is installed."""

from upper.repair.guards.change import Change, GuardSettings, Refusal
from upper.skill.snapshot import File

MIN_ALLOWANCE = 60
_LINE_CHARACTERS = 200
_BINARY_BYTES_PER_LINE = 1024


def size_refusal(change: Change, settings: GuardSettings) -> Refusal | None:
    growth = sum(_lines(change.new.get(path)) - _lines(change.old.get(path)) for path in change.skill_paths)
    limit = settings.max_growth
    if limit is None:
        texts = (file for path, file in change.old.items() if change.in_skill(path) and file.text)
        limit = max(MIN_ALLOWANCE, sum(map(_lines, texts)) // 2) if growth > MIN_ALLOWANCE else MIN_ALLOWANCE
    if growth <= limit:
        return None
    detail = (
        f"The patch grows the skill by {growth} lines, and the limit is {limit} (--max-growth). "
        "Make the smallest edit that mends the cause, and reword a rule rather than adding one beside it."
    )
    return Refusal("too_large", detail)


def _lines(file: File | None) -> int:
    """A very long line counts as several, so that joining lines hides nothing."""
    if file is None:
        return 0
    if (text := file.text) is None:
        return 1 + len(file.data) // _BINARY_BYTES_PER_LINE
    return sum(1 + len(line) // _LINE_CHARACTERS for line in text.splitlines())
