"""The fixer for small models: code picks the place, and the model answers one short question about it."""

import json
import re

import yaml
from pydantic import BaseModel, Field

from upper.models.protocol import Message, Model, ModelError
from upper.models.structured import ask
from upper.repair.causes import tool_output
from upper.repair.fixers.protocol import Brief, NoPatch, Proposal
from upper.repair.fixers.requirement import requirements_of
from upper.repair.git.links import skill_text, with_skill_text
from upper.system.prompts import render, without_marks
from upper.system.text import clip

_REPLY_TOKENS = 160
_ASKS_FOR_A_RULE = 3
_DESCRIPTION = re.compile(r"^description:.*(?:\n(?:[ \t]+.*)?(?=\n))*", re.MULTILINE)
_SECTION = re.compile(r"^## +(.+)\n((?:(?!## |```).*\n|```.*\n(?:(?!```).*\n)*```.*\n)*)", re.MULTILINE)
_SHORTEST_SECTION = 400


class Rule(BaseModel):
    rule: str = Field(min_length=12, max_length=200)


class Description(BaseModel):
    description: str = Field(min_length=20, max_length=400)


class Line(BaseModel):
    line: str = Field(min_length=1, max_length=240)


def worked_examples() -> list[Message]:
    """Return questions for a rule with their answers. Within one message, a small model mixes them up."""
    messages = []
    for example in yaml.safe_load(render("narrow/rule_examples")):
        question = render("narrow/rule", job=example["job"], requirement=example["requirement"])
        messages.append(Message(role="user", content=question))
        messages.append(Message(role="assistant", content=Rule(rule=example["rule"]).model_dump_json()))
    return messages


class NarrowFixer:
    tries_per_cause = 5
    one_cause_at_a_time = True

    def __init__(self, model: Model) -> None:
        self._model = model

    def repair(self, brief: Brief) -> Proposal | NoPatch:
        try:
            return self._repair(brief)
        except ModelError as error:
            # A small model often garbles one answer, and gets the next right.
            if error.fault != "bad_reply":
                raise
            return NoPatch("unknown", error.message)

    def _repair(self, brief: Brief) -> Proposal | NoPatch:
        cause, evidence = (brief.hint.cause, brief.hint.evidence) if brief.hint else ("unknown", "")
        if cause == "environment":
            return NoPatch(cause, evidence, "Install what is missing, then run `upper fix` again.")
        if cause == "trigger":
            return self._rewrite_description(brief, evidence)
        if cause == "script" and (patch := self._mend_line(brief, evidence)):
            return patch
        if cause in ("script", "packaging", "eval") or not brief.trials[0].failed_checks:
            step = "Mend it by hand, or name a more capable model with --fixer."
            return NoPatch(cause, f"{evidence} (a small model cannot mend this)", step)
        return self._add_rule(brief)

    def shrink(self, brief: Brief) -> Proposal | NoPatch:
        """A small model cannot tell what is dispensable, so the longest section is moved and the gate decides."""
        text = skill_text(brief.files) or ""
        sections = sorted(_SECTION.finditer(text), key=lambda section: -len(section[2]))[len(brief.refused) :]
        if not sections or len(sections[0][2]) < _SHORTEST_SECTION:
            return NoPatch("unknown", "no section is long enough to move", "Leave the skill as it is.")
        section = sections[0]
        path = "references/" + (re.sub(r"\W+", "-", section[1].lower()).strip("-") or "details") + ".md"
        while path in brief.files:
            path = path.removesuffix(".md") + "-more.md"
        pointer = f"\nRead [{path}]({path}) when you need this.\n\n"
        files = with_skill_text(brief.files, text[: section.start(2)] + pointer + text[section.end(2) :])
        files = files.with_text(path, f"# {section[1]}\n{section[2].rstrip()}\n")
        return Proposal(files, "instructions", f"Move {section[1]!r} to {path}", "It is the longest section.")

    def _ask(self, question: str, shape: type[BaseModel], brief: Brief, retry: int = 0, **values: object) -> str:
        # Told of a refused answer, a small model repeats it. More randomness gets another.
        temperature = min(1.0, 0.3 * (len(brief.refused) + retry))
        prompt = render(f"narrow/{question}", skill=brief.subject.skill, **values)
        system, earlier = render("narrow/system"), worked_examples() if shape is Rule else ()
        reply = ask(
            self._model, system, prompt, shape, max_tokens=_REPLY_TOKENS, temperature=temperature, earlier=earlier
        )
        (answer,) = reply.model_dump().values()
        return " ".join(without_marks(answer, prompt).splitlines()).strip()

    def _add_rule(self, brief: Brief) -> Proposal | NoPatch:
        trial = brief.trials[0]
        choices = requirements_of(trial)
        requirement = choices[len(brief.refused) % len(choices)]
        text = (skill_text(brief.files) or "").rstrip("\n")
        known = "\n".join([text, *(it.attempt.diff for it in brief.refused)])
        values = {"job": brief.subject.skill.body, "requirement": requirement.question}
        asked = (self._ask("rule", Rule, brief, retry, **values) for retry in range(_ASKS_FOR_A_RULE))
        usable = (rule for rule in map(requirement.rule_from, asked) if rule and rule not in known)
        if (rule := next(usable, None)) is None:
            return NoPatch("unknown", "the model wrote no new rule that says what the check does")
        addition = f"\n- {rule}\n" if text.rsplit("\n", 1)[-1].startswith("- ") else f"\n\n{rule}\n"
        reply = clip(trial.response.strip(), 160)
        evidence = f"{trial.case_id} failed the check: {'; '.join(requirement.checks)}\nThe reply was: {reply}"
        files = with_skill_text(brief.files, text + addition)
        return Proposal(files, "instructions", f"Add a rule: {rule}", evidence)

    def _rewrite_description(self, brief: Brief, evidence: str) -> Proposal:
        description = self._ask("description", Description, brief, trial=brief.trials[0])
        line = f"description: {json.dumps(description, ensure_ascii=False)}"
        text = _DESCRIPTION.sub(lambda _: line, skill_text(brief.files) or "", count=1)
        return Proposal(with_skill_text(brief.files, text), "trigger", "Say when to use the skill", evidence)

    def _mend_line(self, brief: Brief, error: str) -> Proposal | None:
        output = f"{error}\n{tool_output(brief.trials[0])}"
        for path in brief.hint.files if brief.hint else ():
            numbers = re.findall(rf"{re.escape(path)}(?:\", line |: line |:)(\d+)", output)
            lines = (brief.files.text(path) or "").split("\n")
            if not numbers or not 0 <= (at := int(numbers[-1]) - 1) < len(lines):
                continue
            around = "\n".join(lines[max(0, at - 8) : at + 4])
            new = self._ask("line", Line, brief, error=error, around=around, line=lines[at].strip())
            lines[at] = lines[at].removesuffix(lines[at].lstrip()) + new
            files = brief.files.with_text(path, "\n".join(lines))
            return Proposal(files, "script", f"Mend line {at + 1} of {path}", error)
        return None
