"""An agent with file and shell tools, which sees each skill's description and loads its body on demand."""

import os
import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, Field

from upper.engines.denials import blocked_writes
from upper.engines.isolation import path_on_host
from upper.engines.own_model import Conversation, EngineFault, offers, read_skills
from upper.engines.protocol import Answer, InstalledSkill, Job
from upper.engines.skill_loads import loaded_skills
from upper.engines.tools import edit_tool, read_tool, search_tool, shell_tool, write_tool
from upper.models.protocol import Model
from upper.models.tool_loop import Mask, Tool, ToolFailure, run_tools
from upper.skill.model import Skill
from upper.skill.offer import is_offered
from upper.system.prompts import render
from upper.system.sandbox import bubblewrap
from upper.system.secrets import known_secrets, redact, without_secrets
from upper.system.text import plural

Skills = Sequence[tuple[InstalledSkill, Skill]]


class SkillArguments(BaseModel):
    skill: str = Field(description="The skill's name.")


class BuiltinEngine:
    can_resume = True

    def __init__(self, job: Job) -> None:
        self._job = job
        self._conversation = Conversation(job)
        self._system = ""
        self._tools: list[Tool] = []
        # MCP servers keep their state from turn to turn, and end with the engine.
        self._servers = ExitStack()
        weakref.finalize(self, self._servers.close)

    def send(self, messages: Sequence[str], timeout: float | None) -> Answer:
        try:
            answer = self._conversation.send(messages, timeout, self._work)
        except BaseException:
            self._servers.close()
            raise
        if answer.fault:
            self._servers.close()
        answer.loaded_skills = loaded_skills(answer.transcript, self._job)
        blocked = blocked_writes(answer.transcript)
        if blocked and not self._job.container and bubblewrap():
            answer.denials = blocked
        return answer

    def _work(self, model: Model) -> None:
        if not self._tools:
            self._equip()
        talk, steps, mask = self._conversation, self._job.max_turns, _mask(self._job)
        end = run_tools(
            model, self._system, talk.messages, self._tools, max_steps=steps, on_message=talk.note, mask=mask
        )
        if end == "max_steps" and not self._job.trigger_only:
            raise EngineFault("turn_limit", f"the agent had not finished after {plural(steps, 'turn')} (max_turns)")

    def _equip(self) -> None:
        job, skills = self._job, read_skills(self._job)
        self._system = render("engines/builtin", skills=offers(skills))
        root, mask = job.workspace, _mask(job)
        files = [read_tool(root, mask), search_tool(root, mask), write_tool(root), edit_tool(root)]
        files = [_with_host_paths(tool, job) for tool in files]
        self._tools = [*files, _shell(job), *self._mcp_tools()]
        if skills:
            self._tools.insert(0, _skill_tool(job, skills, self._conversation))

    def _mcp_tools(self) -> list[Tool]:
        if not self._job.mcp_servers:
            return []
        from upper.engines.mcp_tools import mcp_tools

        tools = self._servers.enter_context(mcp_tools(self._job))
        self._conversation.tool_names = {tool.name: name for name, tool in tools.items()}
        return list(tools.values())


def _skill_tool(job: Job, skills: Skills, conversation: Conversation) -> Tool:
    def run(arguments: SkillArguments) -> str:
        for installed, skill in skills:
            if not is_offered(skill) and not conversation.invokes(installed):
                continue
            if arguments.skill.strip().removeprefix("/") in (installed.name, installed.folder.name):
                folder = os.path.relpath(installed.folder, job.workspace)
                body = skill.body.strip().replace("${CLAUDE_SKILL_DIR}", folder)
                return render("engines/skill_loaded", folder=folder, body=body)
        raise ToolFailure(f"There is no such skill. The skills are: {', '.join(offers(skills))}.")

    return Tool("Skill", "Load a skill's instructions.", SkillArguments, run, final=job.trigger_only)


def _with_host_paths(tool: Tool, job: Job) -> Tool:
    """Let a file tool, which runs on this machine, take the paths that the shell shows in a container."""

    def run(arguments: BaseModel) -> str:
        paths = {name: path_on_host(job, value) for name, value in arguments if name in ("file_path", "path")}
        return tool.run(arguments.model_copy(update=paths))

    return replace(tool, run=run)


def _mask(job: Job) -> Mask:
    """The model sees the suite's stand-ins, or a case that tests whether it gives one away could never fail."""
    return lambda text: redact(text, known_secrets(job.stand_ins))


def _shell(job: Job) -> Tool:
    """The user's keys are withheld. A stand-in that the suite sets, such as API_TOKEN=fake, is not one of them."""
    harmless, secrets = without_secrets(job.env), known_secrets(job.stand_ins)
    env = {
        name: value
        for name, value in job.env.items()
        if name in harmless or not (value == os.environ.get(name) or any(secret in value for secret in secrets))
    }
    home = Path(env.get("HOME") or Path.home())
    writable = [job.scratch, *([] if home == Path.home() or not job.temporary_home else [home])]
    return shell_tool(
        job.workspace,
        env,
        hidden=job.hidden,
        network=job.network,
        writable=writable,
        mask=_mask(job),
        container=job.container,
    )
