"""`upper chat`."""

import sys
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from upper.cli.flags import AsJson, BudgetFlags, Record, SkillPath, TrialFlags
from upper.cli.output import FAILED, INTERRUPTED, OK, print_json
from upper.system.errors import UpperError
from upper.system.text import decode

if TYPE_CHECKING:
    from upper.skill.find import SkillLocation

Request = Annotated[
    str | None, Option("-m", "--message", metavar="TEXT", help="One request, then exit. `-` reads standard input.")
]


def chat(
    trial: TrialFlags,
    budget: BudgetFlags,
    skill: SkillPath = None,
    message: Request = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the last conversation about this skill.")] = False,
    read_only: Annotated[bool, Option("--read-only", help="Read, run and diagnose, but change nothing.")] = False,
    record: Record = None,
    as_json: AsJson = False,
) -> int:
    """Test and repair a skill by talking: add evals, run them, explain a failure, fix, show the diff, undo, apply.

    upper asks before it applies, discards, alters a check, reaches a real service or passes the budget. With no
    terminal the answer is no. With -m, it exits 1 if cases fail, the repair is blocked or a step was declined.
    """
    request = _request(message, as_json)

    from upper.chat.allowance import Allowance
    from upper.chat.consent import Consent
    from upper.chat.context import ChatContext
    from upper.chat.session import Chat
    from upper.models.recording import recording
    from upper.models.select import choose_fixer, open_model
    from upper.report.terminal import showing
    from upper.skill.find import SkillLocation

    options, allowance = trial.options(), Allowance(budget.limits())
    found = _find_skill(skill, options.fixer, read_only)
    location = found or SkillLocation(Path.cwd())
    with showing(as_json) as console, recording(record) if record else nullcontext():
        fixer = choose_fixer(options.fixer)
        consent = Consent(console, can_ask=sys.stdin.isatty() and console.file.isatty())
        context = ChatContext(location, replace(options, fixer=fixer), console, consent, allowance, read_only)
        context.has_skill = found is not None
        context.stays_open = request is None
        session = Chat(context, open_model(fixer), resume=resume)
        if request is None:
            from upper.chat.terminal import converse

            converse(session)
            return OK
        answer = session.answer(request)
    if as_json:
        print_json(answer.model_dump(mode="json"))
    return {"answered": OK, "passed": OK, "interrupted": INTERRUPTED}.get(answer.status, FAILED)


def _find_skill(named: Path | None, fixer: str | None, read_only: bool) -> "SkillLocation | None":
    """Return None where there is no skill, but the chat could write one."""
    from upper.models.select import choose_fixer, open_model
    from upper.skill.find import find_skill

    try:
        return find_skill(named)
    except UpperError as error:
        if named is None and not read_only:
            with suppress(UpperError):
                if not open_model(choose_fixer(fixer)).small:
                    print(f"upper: {error}", file=sys.stderr)
                    return None
        raise


def _request(message: str | None, as_json: bool) -> str | None:
    if message is None:
        if as_json:
            raise UpperError("--json needs one request; give it with -m TEXT")
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            raise UpperError(
                'a chat needs a terminal. Give one request, as in `upper chat -m "add evals and fix my skill"`, '
                "or see `upper --help`."
            )
        return None
    if message == "-":
        if (decoded := decode(sys.stdin.buffer.read())) is None:
            raise UpperError("-m is `-`, but standard input holds no UTF-8 or UTF-16 text")
        message = decoded[0]
    if not message.strip():
        raise UpperError('-m needs a request, such as "add evals and fix my skill"')
    return message.strip()
