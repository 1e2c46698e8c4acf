"""A second case for the behaviour that one case checks, which a patch fitted to the first would fail."""

import re

from upper.author.draft import Draft, fresh_id
from upper.author.material import case_in_full, reach_of, skill_texts
from upper.author.narrow import write_request
from upper.author.soundness import passes_for_nothing
from upper.author.stubs import outside_commands
from upper.author.writer import case_ids, mark_services, takes_requests
from upper.evaluate.subject import Subject
from upper.evaluate.trial.stubs import STUBS
from upper.models.protocol import Model, ModelError
from upper.models.structured import ask
from upper.suite.model import Case, RuleJudge, TextRule
from upper.system.prompts import render


def write_sibling(model: Model, subject: Subject, case: Case) -> Case | None:
    """None if the model gives nothing that is valid, new and sound on its face."""
    if not takes_requests(subject):
        return None
    try:
        draft = _reworded(model, case) if model.small else _rewritten(model, subject, case)
    except ModelError as error:
        if error.fault not in ("bad_reply", "refused", "too_long"):
            raise
        return None
    if draft is None or _problems(draft, case):
        return None
    case_id = fresh_id(f"{case.id[:38]}-sibling", {case.id, *case_ids(subject)})
    unstubbed = [name for name in outside_commands(subject.installed) if f"{STUBS}/{name}" not in case.context.files]
    written = draft.to_case(case_id, f"Checks what {case.id} checks, in other words.", unstubbed)
    sibling = mark_services(_in_setting_of(case, written), subject, trusted=not model.small)
    return None if passes_for_nothing(sibling) else sibling


def _rewritten(model: Model, subject: Subject, case: Case) -> Draft:
    def request(invalid: Draft | None) -> Draft:
        prompt = render(
            "author/sibling",
            files=skill_texts(subject),
            case=case_in_full(case),
            should_trigger=case.should_trigger,
            reach=reach_of(subject),
            invalid=[(invalid.model_dump_json(exclude_defaults=True), _problems(invalid, case))] if invalid else [],
        )
        return _of_kind(ask(model, render("author/system"), prompt, Draft), case)

    draft = request(None)
    return request(draft) if _problems(draft, case) else draft


def _reworded(model: Model, case: Case) -> Draft | None:
    """A small model cannot work out new answers, so only the checks that hold for any values are kept."""
    if not case.prompt or not (request := write_request(model, "sibling", prompt=case.prompt)):
        return None
    given = _words(" ".join([case.prompt, *(data.decode(errors="replace") for data in case.context.files.values())]))

    def general(texts: list[str]) -> list[str]:
        return [text for text in texts if not re.search(r"\d", re.sub(r"\{[\d,]+\}|\d-\d", "", text))]

    def literal(texts: list[str]) -> list[str]:
        return [text for text in general(texts) if not _words(text) & given]

    rules = [rule for judge in case.judges if isinstance(judge, RuleJudge) for rule in judge.success]
    patterns = [rule for rule in rules if isinstance(rule, TextRule) and rule.kind == "output_matches"]
    phrases = [rule for rule in rules if isinstance(rule, TextRule) and rule.kind == "output_contains"]
    draft = Draft(
        title=case.title,
        messages=[request],
        must_contain=literal([*case.expect.must_contain, *(text for rule in phrases for text in rule.all)]),
        must_not_contain=literal([*case.expect.must_not_contain, *(text for rule in phrases for text in rule.none)]),
        must_match=literal([pattern for rule in patterns for pattern in rule.all]),
        must_not_match=literal([pattern for rule in patterns for pattern in rule.none]),
    )
    return _of_kind(draft, case)


def _of_kind(draft: Draft, case: Case) -> Draft:
    kinds = {None: "main", True: "trigger", False: "no_trigger"}
    return draft.model_copy(update={"kind": kinds[case.should_trigger]})


def _problems(draft: Draft, case: Case) -> list[str]:
    copied = _words(" ".join(draft.messages)) == _words(" ".join(case.inputs))
    return [*draft.problems(), *(["its messages repeat the original's"] if copied else [])]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{2,}|\d", text.lower()))


def _in_setting_of(case: Case, sibling: Case) -> Case:
    """The original's folder, mocks and limits, with the sibling's own files on top."""
    if case.should_trigger is not None:
        return sibling
    files = {**case.context.files, **sibling.context.files}
    mocks = {server.name: server for server in (*case.mcp_servers, *sibling.mcp_servers) if server.mode == "mocked"}
    context = case.context.model_copy(update={"files": files, "git": case.context.git or sibling.context.git})
    return sibling.model_copy(
        update={
            "context": context,
            "mcp_servers": list(mocks.values()),
            "timeout_seconds": case.timeout_seconds,
            "max_turns": max(case.max_turns, len(sibling.turns)),
            "needs_service": sibling.needs_service or case.needs_service,
        }
    )
