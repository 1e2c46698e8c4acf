"""The table of agents: what each is called, and where it keeps skills, settings and conversations.

To add an agent, write its engine in `upper/engines/` and give it a row here.
"""

from dataclasses import dataclass
from pathlib import Path

from upper.system.errors import UpperError
from upper.system.files import user_folder

SHARED_SKILLS = ".agents/skills"
"""The folder that several agents read, and in which upper's own engines find their skills."""


@dataclass(frozen=True)
class UserPath:
    """A path in the user's home folder, whose start an environment variable can move."""

    variable: str
    default: str
    below: str = ""

    @property
    def path(self) -> Path:
        return user_folder(self.variable, self.default) / self.below

    @property
    def usual(self) -> str:
        """Where it is, from the home folder, if the variable is not set."""
        return Path(self.default, self.below).as_posix()


@dataclass(frozen=True)
class Agent:
    """An agent with a command line of its own."""

    name: str
    """As suites and results spell it."""
    label: str
    """As `upper install` spells it."""
    title: str
    engine: str
    """`module.Class` in `upper.engines`, imported only when the engine runs."""
    program: str
    package: str
    """On npm."""
    vendor: str | None
    """The provider whose protocol it speaks. None if it speaks them all."""
    host_variables: tuple[str, ...]
    """What it sets for the commands that it runs."""
    trial_skills: str
    """Where a trial puts skills."""
    project_skills: tuple[str, ...]
    """Where it looks for skills in a project. `upper install` uses the first."""
    user_skills: tuple[UserPath, ...]
    """Where it looks for the user's skills. `upper install --global` uses the first."""
    home: UserPath
    """The folder that holds its login."""
    conversations: UserPath | None
    """The folder or database of past conversations, if its format is known."""
    aliases: tuple[str, ...] = ()


_CLAUDE_SKILLS = UserPath("CLAUDE_CONFIG_DIR", ".claude", "skills")
_SHARED_USER_SKILLS = UserPath("", SHARED_SKILLS)

# Of those that are installed, the first is the default engine.
_ROWS = (
    Agent(
        name="claude_code",
        label="claude-code",
        title="Claude Code",
        aliases=("claude",),
        engine="claude_code.ClaudeCode",
        program="claude",
        package="@anthropic-ai/claude-code",
        vendor="anthropic",
        host_variables=("CLAUDECODE",),
        trial_skills=".claude/skills",
        project_skills=(".claude/skills",),
        user_skills=(_CLAUDE_SKILLS,),
        home=UserPath("CLAUDE_CONFIG_DIR", ".claude"),
        conversations=UserPath("CLAUDE_CONFIG_DIR", ".claude", "projects"),
    ),
    Agent(
        name="codex",
        label="codex",
        title="Codex",
        engine="codex.Codex",
        program="codex",
        package="@openai/codex",
        vendor="openai",
        host_variables=("CODEX_THREAD_ID", "CODEX_SANDBOX"),
        trial_skills=".codex/skills",
        project_skills=(SHARED_SKILLS, ".codex/skills"),
        user_skills=(_SHARED_USER_SKILLS, UserPath("CODEX_HOME", ".codex", "skills")),
        home=UserPath("CODEX_HOME", ".codex"),
        conversations=UserPath("CODEX_HOME", ".codex", "sessions"),
    ),
    Agent(
        name="qwen_code",
        label="qwen-code",
        title="Qwen Code",
        aliases=("qwen",),
        engine="qwen_code.QwenCode",
        program="qwen",
        package="@qwen-code/qwen-code",
        vendor="openai",
        host_variables=("QWEN_CODE",),
        trial_skills=".qwen/skills",
        project_skills=(".qwen/skills", SHARED_SKILLS),
        user_skills=(UserPath("QWEN_HOME", ".qwen", "skills"), _SHARED_USER_SKILLS),
        home=UserPath("QWEN_HOME", ".qwen"),
        conversations=UserPath("QWEN_HOME", ".qwen", "projects"),
    ),
    Agent(
        name="opencode",
        label="opencode",
        title="OpenCode",
        engine="opencode.OpenCode",
        program="opencode",
        package="opencode-ai",
        vendor=None,
        host_variables=("OPENCODE",),
        trial_skills=".opencode/skills",
        project_skills=(".opencode/skills", ".claude/skills", SHARED_SKILLS),
        user_skills=(
            UserPath("XDG_CONFIG_HOME", ".config", "opencode/skills"),
            UserPath("", ".opencode/skills"),
            _CLAUDE_SKILLS,
            _SHARED_USER_SKILLS,
        ),
        home=UserPath("XDG_DATA_HOME", ".local/share", "opencode"),
        conversations=UserPath("XDG_DATA_HOME", ".local/share", "opencode/opencode.db"),
    ),
    Agent(
        name="qodercli",
        label="qoder",
        title="Qoder CLI",
        aliases=("qoder_cli",),
        engine="qodercli.QoderCli",
        program="qodercli",
        package="@qoder-ai/qodercli",
        vendor="qoder",
        host_variables=("QODER_CLI",),
        trial_skills=".qoder/skills",
        project_skills=(".qoder/skills",),
        user_skills=(UserPath("QODER_CONFIG_DIR", ".qoder", "skills"),),
        home=UserPath("QODER_CONFIG_DIR", ".qoder"),
        conversations=None,
    ),
)
AGENTS = {agent.name: agent for agent in _ROWS}
OWN_ENGINES = {"builtin": "builtin.BuiltinEngine", "prompt": "prompt.PromptEngine", "verify": "verify.VerifyEngine"}
ENGINES = (*AGENTS, *OWN_ENGINES)
SKILL_FOLDERS = tuple(dict.fromkeys(folder for agent in _ROWS for folder in agent.project_skills))
"""Every folder of a project in which some agent looks for skills."""
AGENT_FOLDERS = frozenset(folder.split("/")[0] for folder in SKILL_FOLDERS)
"""`.claude`, `.codex` and the like."""


def find_agent(name: str) -> Agent | None:
    """The agent that goes by this name, in any case and with hyphens or underscores."""
    spelled = _plain(name)
    for agent in AGENTS.values():
        if spelled in (agent.name, _plain(agent.label), *agent.aliases):
            return agent
    return None


def agent_named(name: str) -> Agent:
    """The agent that `--agent` names."""
    agent = find_agent(name)
    if agent is None:
        labels = ", ".join(known.label for known in AGENTS.values())
        raise UpperError(f"--agent must be one of {labels}, not {name!r}")
    return agent


def canonical_name(name: str) -> str:
    """An engine's name as results spell it. A custom engine's name comes back as it is."""
    agent = find_agent(name)
    if agent:
        return agent.name
    if _plain(name) in OWN_ENGINES:
        return _plain(name)
    return name


def _plain(name: str) -> str:
    return name.strip().lower().replace("-", "_")
