"""Write requests that nobody has fitted a patch to."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from upper.author.draft import Draft, FileText
from upper.author.material import case_lines, skill_texts
from upper.author.stubs import outside_commands
from upper.author.writer import mark_services
from upper.evaluate.fingerprint import fingerprint_of
from upper.evaluate.subject import Subject
from upper.models.protocol import Model
from upper.models.structured import ask
from upper.suite.model import Case, Expect
from upper.system.prompts import render

_TRIES = 2


class FreshRequest(BaseModel):
    message: str
    files: list[FileText] = Field([], description="Files in the working folder at the start.")
    setting: str = Field("", description="The id of a case whose folder and mocks it needs. Usually empty.")

    @property
    def id(self) -> str:
        return f"fresh-{fingerprint_of(self.message)[:8]}"

    def draft(self) -> Draft:
        # A draft must check something. The criterion is taken off again, since only the comparison counts.
        return Draft(messages=[self.message], files=self.files, criteria=["It is answered."])


class _Written(BaseModel):
    requests: list[FreshRequest]


def write_requests(
    model: Model, subject: Subject, wish: str, count: int, earlier: Sequence[FreshRequest] = ()
) -> list[FreshRequest]:
    """Return up to `count` valid requests that repeat neither a case nor an earlier request.

    `subject` is the skill without the patch, so that the requests cannot favour it.
    """
    written: list[FreshRequest] = []
    taken = {_normal(" ".join(case.inputs)) for case in subject.suite.cases}
    taken |= {_normal(request.message) for request in earlier}
    for _ in range(_TRIES):
        if len(written) >= count:
            break
        in_use = [*subject.suite.cases, *(as_case(request, subject) for request in [*earlier, *written])]
        prompt = render(
            "improve/requests",
            files=skill_texts(subject),
            taken=case_lines([without_checks(case) for case in in_use]),
            wish=wish,
            count=count - len(written),
        )
        for request in ask(model, render("author/system"), prompt, _Written).requests:
            if not request.draft().problems() and _normal(request.message) not in taken:
                taken.add(_normal(request.message))
                written.append(request)
    return written[:count]


def as_case(request: FreshRequest, subject: Subject) -> Case:
    """Return a case with no checks, as confined as any other that a model wrote."""
    case = without_checks(request.draft().to_case(request.id, "", outside_commands(subject.installed)))
    for other in subject.suite.cases:
        if other.id == request.setting:
            case = _in_setting_of(other, case)
    return mark_services(case.model_copy(update=_limits(subject)), subject, trusted=False)


def without_checks(case: Case) -> Case:
    return case.model_copy(update={"expect": Expect(), "judges": []})


def _in_setting_of(other: Case, case: Case) -> Case:
    files = {**case.context.files, **other.context.files}
    mocks = [server for server in other.mcp_servers if server.mode == "mocked"]
    context = other.context.model_copy(update={"files": files})
    return case.model_copy(update={"context": context, "mcp_servers": mocks, "needs_service": other.needs_service})


def _limits(subject: Subject) -> dict[str, int | None]:
    """Give a fresh request as much time and as many turns as the suite's most generous case."""
    cases = subject.suite.cases
    if not cases:
        return {}
    timeouts = [case.timeout_seconds for case in cases]
    longest = None if None in timeouts else max(filter(None, timeouts), default=None)
    return {"timeout_seconds": longest, "max_turns": max(case.max_turns for case in cases)}


def _normal(message: str) -> str:
    return " ".join(message.casefold().split())
