"""What every engine takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from upper.engines.borrowed import Borrowed
from upper.models.usage import Usage
from upper.suite.model import AgentSetup, EngineConfig, McpServer
from upper.suite.transcript import Entry
from upper.system.container import Container

Fault = Literal["timeout", "turn_limit", "auth", "rate_limit", "missing", "crash"]


@dataclass(frozen=True)
class InstalledSkill:
    name: str
    folder: Path


@dataclass(frozen=True)
class Job:
    """One conversation in one prepared workspace."""

    config: EngineConfig
    workspace: Path
    scratch: Path
    """An empty folder outside the workspace, for the engine's own files. It goes with the workspace."""
    env: dict[str, str]
    """The whole environment for child processes. The engine adds the model's credentials."""
    skills: Sequence[InstalledSkill] = ()
    stand_ins: Sequence[str] = field(default=(), repr=False)
    """The values of `env` that the suite spells out. Unlike the user's keys, they are meant for the agent."""
    mcp_servers: Sequence[McpServer] = ()
    case_id: str = ""
    variant: str = "with_skill"
    max_turns: int = 10
    api_key: str | None = field(default=None, repr=False)
    """From `--api-key`; otherwise the engine finds its own."""
    sandbox: bool = False
    container: Container | None = None
    """Where every command runs, for a `docker` suite."""
    network: bool = True
    hidden: Sequence[Path] = ()
    """What a confined command must not see: the user's copy of the skill and its results."""
    borrowed: Borrowed = field(default_factory=Borrowed, repr=False)
    temporary_home: bool = False
    trigger_only: bool = False
    """Only the choice of skill matters, so the engine may stop once one has loaded."""
    setup: AgentSetup = field(default_factory=AgentSetup)


@dataclass
class Answer:
    """One call's outcome. Usage and transcript cover this call alone, the user's messages included.

    It is not masked, since checks must see what was really said.
    """

    final_message: str = ""
    transcript: list[Entry] = field(default_factory=list)
    exit_code: int = 0
    usage: Usage = field(default_factory=Usage)
    loaded_skills: list[str] | None = None
    """None if the engine cannot tell."""
    load_errors: dict[str, str] = field(default_factory=dict)
    """What the agent's loader said of each skill that it could not load."""
    stopped_at_load: bool = False
    """The user asked for a skill by name and it failed to load, so the model never got the request."""
    denials: list[str] = field(default_factory=list)
    """What the trial did not let the agent do, although a real user could have."""
    fault: Fault | None = None
    error: str = ""
    stderr: str = ""
    model: str | None = None
    version: str | None = None
    files: dict[str, bytes] = field(default_factory=dict)
    """Logs and artifacts for `outputs/agent/run/`."""
    workspace_diff: str | None = None
    cut_off: bool = False
    """The model's last reply ended at its length limit."""


class Engine(Protocol):
    """Made for one Job, and holds that conversation's state."""

    @property
    def can_resume(self) -> bool:
        """If not, all turns come in one `send`."""

    def send(self, messages: Sequence[str], timeout: float | None) -> Answer:
        """A failure is an Answer with a `fault`, never an exception."""
