"""Where the user wants faults looked for: in a complaint, in a past conversation, or by audit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from upper.evaluate.options import TrialOptions
from upper.findings.complaint import Complaint, read_complaint, read_inputs, without_credentials
from upper.skill.snapshot import File, Snapshot
from upper.system.errors import UpperError
from upper.system.sandbox import NO_SANDBOX, can_confine

_LONGEST_REPEATED = 300
SEARCH_HINT = (
    "To find a fault that no eval catches, give `upper fix` --problem TEXT for something that went wrong, "
    "--session last for a past conversation, or --audit."
)
UNCONFINED_QUESTION = "There is no sandbox here, and an audit runs the skill's scripts, which may delete files. Go on?"


@dataclass(frozen=True, kw_only=True)
class Search:
    complaint: Complaint | None = None
    audit: bool = False
    flags: Sequence[str] = ()
    """What asks for the same search again."""

    @property
    def is_wanted(self) -> bool:
        return self.audit or self.complaint is not None

    def trial_options(self, options: TrialOptions) -> TrialOptions:
        """Return the options with an audit's confinement. Raises if it has neither a sandbox nor the user's consent."""
        if not self.audit:
            return options
        if not may_audit(options):
            raise UpperError(
                f"an audit runs the skill's scripts, which may delete files, and {NO_SANDBOX}. "
                "If you trust the skill, add --unconfined"
            )
        return replace(options, confined=True)


def may_audit(options: TrialOptions) -> bool:
    return options.unconfined or can_confine()


def plan_search(
    skills: Sequence[Path],
    *,
    problem: str | None = None,
    files: Sequence[Path] = (),
    session: str | None = None,
    audit: bool = False,
) -> Search:
    """Read what the flags name. No model is asked, so bad input shows before anything is spent."""
    flags = _as_flags(problem, files, session, audit)
    if problem is None and session is None:
        if files:
            raise UpperError("--file is an input of a problem; also say what goes wrong with it")
        return Search(audit=audit, flags=flags)
    if len(skills) != 1:
        raise UpperError("a problem or a conversation belongs to one skill; name only that one")
    if session is None:
        return Search(complaint=read_complaint(problem or "", files), audit=audit, flags=flags)
    return Search(complaint=_from_conversation(skills[0], session, problem or "", files), audit=audit, flags=flags)


def _as_flags(problem: str | None, files: Sequence[Path], session: str | None, audit: bool) -> list[str]:
    flags = []
    if problem:
        flags += ["--problem", without_credentials(problem) if len(problem) <= _LONGEST_REPEATED else "-"]
    for file in files:
        flags += ["--file", str(file)]
    if session:
        flags += ["--session", session]
    if audit:
        flags.append("--audit")
    return flags


def _from_conversation(skill: Path, session: str, problem: str, files: Sequence[Path]) -> Complaint:
    from upper.sessions.incident import rebuild_incident

    incident = rebuild_incident(skill, session)
    problem = incident.scrub(without_credentials(problem)).strip()
    text = incident.text
    if problem:
        text += f"\n\nThe user now says about it:\n{problem}"
    rebuilt = Snapshot({name: File(data) for name, data in incident.files.items()})
    return Complaint(
        text=text,
        user_words="\n".join(filter(None, [problem, incident.correction])),
        files=rebuilt.changed(read_inputs(files)),
        source="session",
        request=incident.request,
        preview=incident.preview(),
    )
