"""One run of one case: the record that results, reports and the gate are all drawn from."""

import hashlib
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from upper.documents.showing import Shown, show_files
from upper.models.usage import Usage
from upper.suite.transcript import Entry

Status = Literal["PASS", "FAIL", "ERROR", "SKIP"]
Configuration = Literal["with_skill", "without_skill"]
Fault = Literal[
    "timeout", "turn_limit", "auth", "rate_limit", "missing", "crash", "setup", "judge", "capture", "denied"
]

WORKSPACE_FILES = "workspace/"
GRADING_REVISION = 2
"""Raised whenever the same work could get another grade. Trials of another revision open, but are no evidence."""


def check_id(content: str) -> str:
    return hashlib.sha256(content.encode(errors="replace")).hexdigest()[:12]


class Check(BaseModel):
    """The unit of evidence: one keyword, rule or criterion."""

    id: str
    """Made from what is checked, so it is the same in every trial and in every case that checks the same."""
    text: str
    passed: bool | None
    """None if it was not evaluated, as for a model judge after a failed `expect`."""
    evidence: str = ""
    unseen: bool = False
    """upper's own limits kept what this is about from the judge. `passed` is then None, and `evidence` says why."""


class Assertion(BaseModel):
    """As skill-up lists it, which is coarser than a Check."""

    text: str
    passed: bool
    skipped: bool = False
    evidence: str = ""


class Trial(BaseModel):
    """Holds no secrets: they are masked before it is returned."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    case_id: str
    status: Status
    title: str = ""
    engine: str = ""
    configuration: Configuration = "with_skill"
    fingerprint: str = ""
    """Of everything that the trial depended on. Empty when it was read from another tool's result."""
    grading_revision: int = 1
    started_at: int = 0
    """In nanoseconds since 1970. 0 where the result does not say."""
    checks: list[Check] = []
    assertions: list[Assertion] = []
    prompt: str = ""
    response: str = ""
    transcript: list[Entry] = []
    skill_loaded: bool | None = None
    other_skills_loaded: list[str] = []
    load_error: str = ""
    """What the agent's loader said, if the skill was asked for and could not be loaded."""
    fault: Fault | None = None
    error: str = ""
    stderr: str = ""
    began_work: bool = False
    turns: int = 1
    duration_ms: int = 0
    usage: Usage = Usage()
    judge_usage: Usage = Usage()
    attempts: int = 1
    """Engine runs paid for, retries included."""
    details: dict[str, Any] = {}
    """Further keys of its result.json row: `gates`, `judge_results`, `turn_results` and so on."""
    files: dict[str, bytes] = {}
    """For its `outputs/` folder."""

    @property
    def measured(self) -> bool:
        """An ERROR is no score, except for an agent that began work and ran out of time or turns."""
        return self.status in ("PASS", "FAIL") or (self.fault in ("timeout", "turn_limit") and self.began_work)

    @property
    def passed(self) -> bool:
        return self.status == "PASS"

    @property
    def produced_files(self) -> dict[str, bytes]:
        """The files kept from the agent's workspace, by their paths there."""
        found = {}
        for name, data in self.files.items():
            if name.startswith(WORKSPACE_FILES):
                found[name.removeprefix(WORKSPACE_FILES)] = data
        return found

    def show_produced_files(self, room: int) -> Shown:
        """Return those files as text of about `room` characters, and as pictures. What a check names comes first."""
        mentions = [self.prompt, *(check.text for check in self.failed_checks)]
        return show_files(self.produced_files, room, "\n".join(mentions))

    @property
    def failed_checks(self) -> list[Check]:
        return [check for check in self.checks if check.passed is False]
