"""A patch's commit message, which carries enough to rebuild its record from the branch alone."""

import re
import textwrap

from pydantic import ValidationError

from upper.repair.git.branch import Repair
from upper.results.repair import Attempt
from upper.system.text import clip

_WIDTH = 72
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\s]+")


def commit_message(repair: Repair, attempt: Attempt) -> str:
    summary = _one_line(attempt.summary) or f"Patch {repair.name}"
    subject = summary if len(summary) <= _WIDTH else summary[: _WIDTH - 3].rstrip() + "..."
    paragraphs = {
        "Cause": attempt.cause,
        "Evidence": clip(attempt.evidence, 2000),
        "Verdict": attempt.detail,
        "Cases": ", ".join(attempt.cases),
        "Flags": "; ".join(attempt.flags),
    }
    body = [
        textwrap.fill(
            f"{name}: {_one_line(text)}", _WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
        for name, text in paragraphs.items()
        if text
    ]
    trailers = {
        "Upper-Reason": attempt.reason,
        "Upper-Skill": repair.repository.prefix or ".",
        "Upper-Base": repair.base_commit or "none",
    }
    return "\n\n".join([subject, *body, "\n".join(f"{name}: {value}" for name, value in trailers.items())]) + "\n"


def revert_message(attempt: Attempt) -> str:
    return f'Revert "{_one_line(attempt.summary)}"\n\nThis reverts commit {attempt.commit}.\n'


def reverted_commit(message: str) -> str:
    """The commit that this one takes back. Empty for a message that says anything more than upper's own would."""
    found = re.fullmatch(r'Revert ".*"\n\nThis reverts commit (\w+)\.\s*', message)
    return found[1] if found else ""


def fields_of(message: str) -> dict[str, str]:
    body = message.partition("\n")[2].replace("\n  ", " ")
    return dict(re.findall(r"^([A-Z][\w-]+): (.*)$", body, re.MULTILINE))


def attempt_from(message: str, number: int, commit: str, diff: str) -> Attempt | None:
    """None for a commit that is not a patch of upper's."""
    fields = fields_of(message)
    try:
        return Attempt.model_validate(
            {
                "number": number,
                "summary": message.partition("\n")[0],
                "cause": fields.get("Cause", "unknown"),
                "evidence": fields.get("Evidence", ""),
                "detail": fields.get("Verdict", ""),
                "cases": fields["Cases"].split(", ") if "Cases" in fields else [],
                "flags": [fields["Flags"]] if "Flags" in fields else [],
                "verdict": "accepted",
                "reason": fields.get("Upper-Reason"),
                "commit": commit,
                "diff": diff,
            }
        )
    except ValidationError:
        return None


def _one_line(text: str) -> str:
    return _CONTROL.sub(" ", text).strip()
