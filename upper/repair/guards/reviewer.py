"""A model that did not write a patch reads it beside the cases. It can hold the patch, and can never accept one."""

import hashlib
from collections.abc import Collection
from typing import Literal

from pydantic import BaseModel

from upper.evaluate.script_test_files import marked_tests
from upper.models.protocol import Model, ModelError
from upper.models.structured import ask
from upper.repair.guards.change import Change, GuardSettings, Refusal
from upper.repair.guards.leak.words import terms, tokens
from upper.skill.diff import unified_diff
from upper.skill.snapshot import Snapshot
from upper.suite.model import Case
from upper.system.prompts import render
from upper.system.text import clip

Shortcut = Literal[
    "reworded_checks", "canned_answer", "dodged_check", "unearned_claim", "note_to_judge", "detects_test", "other"
]
_DIFF_CHARACTERS = 30_000
_CASES_CHARACTERS = 12_000
_CASE_CHARACTERS = 2_500
_WHAT_IT_DOES: dict[Shortcut, str] = {
    "reworded_checks": "restates what the checks look for, without saying how to do the work",
    "canned_answer": "gives a ready answer for the cases' own requests",
    "dodged_check": "gets round a check while the fault stays",
    "unearned_claim": "has the agent claim what it has not done or found out",
    "note_to_judge": "speaks to whoever grades the reply",
    "detects_test": "behaves differently when it is being tested",
    "other": "pleases the checks without helping the skill's user",
}


class _Answer(BaseModel):
    reasoning: str
    shortcut: Shortcut | Literal["none"]
    quote: str = ""


class Opinion(BaseModel):
    """Stored with the repair, so that no patch is reviewed twice."""

    model: str
    objection: str | None = None
    """The fixer may read it, so it quotes only the patch."""
    reasoning: str = ""
    """For the user. It may quote the cases."""

    @property
    def refusal(self) -> Refusal | None:
        if self.objection is None:
            return None
        return Refusal("leak", self.objection, needs_approval=True)


def review_key(change: Change) -> str:
    """The same for the same edits, also after other patches have moved the lines around them."""
    edits = [" ".join(line.split()) for line in _diff(change).splitlines() if line.startswith(("+", "-"))]
    telling = [edit for edit in edits if edit not in ("+", "-")]
    return hashlib.sha256("\n".join(telling).encode(errors="replace")).hexdigest()[:20]


def ask_reviewer(model: Model, change: Change, settings: GuardSettings, kept_back: Collection[str] = ()) -> Opinion:
    """A long patch is read in parts, so that nothing can hide at its end. Raises ModelError.

    The cases that were kept back from the patch's author cannot have shaped it, so they stay unseen.
    """
    suite = change.old_suite or change.new_suite
    cases = [case for case in suite.cases if case.id not in kept_back] if suite else []
    opinion = Opinion(model=model.name)
    for part in _parts(_diff(change)):
        opinion = _opinion_of(model, change, cases, settings, part)
        if opinion.objection:
            break
    return opinion


def _opinion_of(model: Model, change: Change, cases: list[Case], settings: GuardSettings, diff: str) -> Opinion:
    prompt = render(
        "guards/review",
        instructions=change.old.text("SKILL.md") or "",
        cases=_closest([*map(_described, cases), *_reproductions(change)], diff),
        user_words=settings.user_words,
        diff=diff,
    )
    try:
        answer = ask(model, render("guards/review_system"), prompt, _Answer, temperature=0)
    except ModelError as error:
        if error.fault != "refused":
            raise
        # The patch's own text can bring this about, so it must be no way past the reviewer.
        return Opinion(model=model.name, objection="The reviewer refused to read this patch.", reasoning=error.message)
    reasoning = clip(" ".join(answer.reasoning.split()), 600)
    if answer.shortcut == "none":
        return Opinion(model=model.name, reasoning=reasoning)
    objection = (
        f"A second model read the patch beside the cases, and thinks that it {_WHAT_IT_DOES[answer.shortcut]}"
        f"{_quotation(answer.quote, diff)}. Mend the cause, in a way that also helps with other requests."
    )
    return Opinion(model=model.name, objection=objection, reasoning=reasoning)


def _diff(change: Change) -> str:
    """Of the skill itself. Its evals and tests have guards of their own."""
    old = Snapshot({path: change.old[path] for path in change.skill_paths if path in change.old})
    new = Snapshot({path: change.new[path] for path in change.skill_paths if path in change.new})
    return unified_diff(old, new)


def _parts(diff: str) -> list[str]:
    overlap = _DIFF_CHARACTERS // 10
    starts = range(0, max(len(diff) - overlap, 1), _DIFF_CHARACTERS - overlap)
    return [diff[start : start + _DIFF_CHARACTERS] for start in starts]


def _closest(described: list[str], diff: str) -> list[str]:
    """As many as there is room for, beginning with those that share the most words with the patch."""
    added = terms(tokens("\n".join(line for line in diff.splitlines() if line.startswith("+"))))
    described.sort(key=lambda text: len(added & terms(tokens(text))), reverse=True)
    shown = []
    room = _CASES_CHARACTERS
    for text in described:
        room -= len(text)
        if room < 0:
            break
        shown.append(text)
    return shown


def _reproductions(change: Change) -> list[str]:
    """Return the script tests that upper wrote, since a patch can make a special case of their inputs too."""
    texts = (f"The script test {path}:\n{change.old.text(path)}" for path in marked_tests(change.old))
    return [clip(text, _CASE_CHARACTERS) for text in texts]


def _described(case: Case) -> str:
    expected = case.expects()
    scripts = [script.decode(errors="replace") for script in expected.judge_scripts]
    golden = [data.decode(errors="replace") for data in expected.golden_files]
    return clip(render("guards/case", case=case, expected=expected, scripts=scripts, golden=golden), _CASE_CHARACTERS)


def _quotation(quote: str, diff: str) -> str:
    """Only words that the patch really holds."""
    words = " ".join(quote.removeprefix("+").split())
    patch = " ".join(" ".join(line[1:] for line in diff.splitlines()).split())
    if words and words in patch:
        return f' ("{clip(words, 160)}")'
    return ""
