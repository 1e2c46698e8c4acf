"""A second case for the behaviour that one case checks, which a patch fitted to the first would fail."""

import re
from collections.abc import Sequence
from pathlib import Path

from upper.author.draft import fresh_id
from upper.author.material import case_in_full, reach_of, skill_texts
from upper.author.narrow import write_request
from upper.author.session import WritingSession
from upper.author.sibling_checks import SiblingDraft, judge_problems, with_judges_of
from upper.author.soundness import passes_for_nothing
from upper.author.stubs import outside_commands
from upper.author.workbench import Workbench
from upper.author.writer import case_ids, mark_services, takes_requests
from upper.documents.showing import is_mentioned
from upper.evaluate.subject import Subject
from upper.evaluate.trial.stubs import STUBS
from upper.models.protocol import Model, ModelError
from upper.results.trial import Check
from upper.skill.snapshot import File, Snapshot
from upper.suite.model import Case, RuleJudge, ScriptJudge, TextRule
from upper.system.prompts import render


def write_sibling(
    model: Model, subject: Subject, case: Case, failed: Sequence[Check] = (), hidden: Sequence[Path] = ()
) -> Case | None:
    """Return a sibling of a case, or None if the model gives nothing that is valid, new and sound on its face.

    `subject` is the unpatched skill, and `failed` the case's checks that it fails. The shell does not see `hidden`.
    """
    if not takes_requests(subject):
        return None
    bench = Workbench(subject, [case], hidden)
    try:
        draft = _reworded(model, case) if model.small else _rewritten(model, bench, case, failed)
    except ModelError as error:
        if error.fault not in ("bad_reply", "refused", "too_long"):
            raise
        return None
    if draft is None or _problems(draft, case, bench):
        return None
    case_id = fresh_id(f"{case.id[:38]}-sibling", {case.id, *case_ids(subject)})
    unstubbed = [name for name in outside_commands(subject.installed) if f"{STUBS}/{name}" not in case.context.files]
    sibling = bench.case_of(draft, case_id, f"Checks what {case.id} checks, in other words.", unstubbed)
    if case.should_trigger is None:
        sibling = with_judges_of(case, _in_setting_of(case, sibling), draft)
    sibling = mark_services(sibling, subject, trusted=not model.small)
    return None if passes_for_nothing(sibling) else sibling


def _rewritten(model: Model, bench: Workbench, case: Case, failed: Sequence[Check]) -> SiblingDraft:
    scripts = [judge.script for judge in case.judges if isinstance(judge, ScriptJudge)]
    if scripts:
        bench.shell.beside["judge"] = Snapshot({Path(script.path).name: File(script.data) for script in scripts})
    drafts: list[SiblingDraft] = []

    def review(draft: SiblingDraft, _uses_tools: bool) -> str | None:
        drafts.append(_of_kind(draft, case))
        problems = _problems(drafts[-1], case, bench)
        return render("author/sibling_again", problems=problems) if problems else None

    prompt = render(
        "author/sibling",
        files=skill_texts(bench.subject),
        case=case_in_full(case),
        failed=failed,
        has_script=bool(scripts),
        should_trigger=case.should_trigger,
        reach=reach_of(bench.subject),
    )
    WritingSession(model, bench, "submit_sibling", SiblingDraft, review).run(prompt)
    return drafts[-1]


def _reworded(model: Model, case: Case) -> SiblingDraft | None:
    """A small model cannot work out new answers, so only the checks that hold for any values are kept."""
    if not all(isinstance(judge, RuleJudge) for judge in case.judges):
        return None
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
    draft = SiblingDraft(
        title=case.title,
        messages=[request],
        must_contain=literal([*case.expect.must_contain, *(text for rule in phrases for text in rule.all)]),
        must_not_contain=literal([*case.expect.must_not_contain, *(text for rule in phrases for text in rule.none)]),
        must_match=literal([pattern for rule in patterns for pattern in rule.all]),
        must_not_match=literal([pattern for rule in patterns for pattern in rule.none]),
    )
    return _of_kind(draft, case)


def _of_kind(draft: SiblingDraft, case: Case) -> SiblingDraft:
    kinds = {None: "main", True: "trigger", False: "no_trigger"}
    return draft.model_copy(update={"kind": kinds[case.should_trigger]})


def _problems(draft: SiblingDraft, case: Case, bench: Workbench) -> list[str]:
    problems = [*judge_problems(draft, case), *bench.problems_of(draft)]
    if _words(" ".join(draft.messages)) == _words(" ".join(case.inputs)):
        problems.append("its messages repeat the original's")
    return problems


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{2,}|\d", text.lower()))


def _files_still_needed(case: Case, sibling: Case) -> dict[str, bytes]:
    """Leave out an input that the original's request names, where the sibling's names one of its own instead."""
    old_request, new_request = "\n".join(case.inputs), "\n".join(sibling.inputs)
    own_kinds = {Path(name).suffix for name in sibling.context.files if is_mentioned(name, new_request)}
    needed = {}
    for name, data in case.context.files.items():
        no_longer_named = is_mentioned(name, old_request) and not is_mentioned(name, new_request)
        if not (no_longer_named and Path(name).suffix in own_kinds):
            needed[name] = data
    return needed


def _in_setting_of(case: Case, sibling: Case) -> Case:
    """The original's folder, mocks and limits, with the sibling's own files on top."""
    files = {**_files_still_needed(case, sibling), **sibling.context.files}
    mocks = {server.name: server for server in (*case.mcp_servers, *sibling.mcp_servers) if server.mode == "mocked"}
    context = case.context.model_copy(update={"files": files, "git": case.context.git or sibling.context.git})
    return sibling.model_copy(
        update={
            "title": (sibling.title or case.title) if case.title else "",
            "tag": case.tag,
            "collect_artifacts": case.collect_artifacts,
            "context": context,
            "mcp_servers": list(mocks.values()),
            "timeout_seconds": case.timeout_seconds,
            "max_turns": max(case.max_turns, len(sibling.turns)),
            "needs_service": sibling.needs_service or case.needs_service,
        }
    )
