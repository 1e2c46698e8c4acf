"""What the engines that drive an agent's command line have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from upper.engines.cost import priced
from upper.engines.denials import blocked_writes
from upper.engines.isolation import agent_program, confined, trial_environment, warn_of_parent_folders
from upper.engines.protocol import Answer, Fault, Job
from upper.engines.registry import program_of
from upper.engines.skill_loads import failed_loads, invoked_skills, loaded_skills
from upper.engines.stream import ModelRequest, Stream
from upper.models.agents.events import Json, api_fault
from upper.models.agents.setup import Setup, outside_host
from upper.models.credentials import Credentials, credentials_for
from upper.models.prices import price
from upper.models.usage import Usage
from upper.suite.transcript import Entry
from upper.system.errors import UpperError
from upper.system.events import warn
from upper.system.process import Finished, run_process
from upper.system.secrets import redact
from upper.system.text import clip


class CliAgent(ABC):
    can_resume = True
    login_hint: ClassVar[str]
    read_from_parents: ClassVar[tuple[str, ...]]
    """The skills and instructions that this agent looks for above its working folder."""
    invocation: ClassVar[str] = "/"
    """The sign that loads a skill by name, without a tool call."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.program = program_of(job.config) or job.config.name
        self.session_id = ""
        self._setup: Setup | None = None
        self._counted = Usage()
        self._chosen: list[str] = []
        """The skills for whose loading a trigger case was ended early."""

    @abstractmethod
    def set_up(self, env: dict[str, str]) -> Setup:
        """Write the agent's settings into the scratch folder. Called once, before the first turn."""

    @abstractmethod
    def turn_arguments(self) -> list[str]:
        """What follows the setup's arguments. The prompt goes to standard input."""

    @abstractmethod
    def new_stream(self) -> Stream: ...

    @abstractmethod
    def own_usage(self, stream: Stream, before: Usage) -> Usage:
        """This call's share, given what the stream of the previous call reported."""

    def read_records(self, stream: Stream, done: Finished) -> None:  # noqa: B027
        """Add to the stream what the agent tells only in its own files, such as its subagents' work."""

    def loader_errors(self, done: Finished) -> dict[str, str]:
        """The skills that the agent says it could not read when it started, with its reasons."""
        return {}

    @property
    def is_sandboxed(self) -> bool:
        return self.job.sandbox

    @property
    def max_steps(self) -> int | None:
        return int(self.job.config.kwargs.get("max_steps", 0)) or self.job.setup.max_steps

    def credentials(self, protocol: str) -> Credentials:
        config = self.job.config
        provider = config.provider or protocol
        return credentials_for(provider, api_key=self.job.api_key, base_url=config.base_url, protocol=protocol)

    def send(self, messages: Sequence[str], timeout: float | None) -> Answer:
        asked = [Entry(role="user", content=message) for message in messages]
        try:
            stream = self.new_stream()
            done = self._run("\n\n".join(messages), stream, timeout)
            self.session_id = stream.session_id or self.session_id
            self.read_records(stream, done)
        except (UpperError, OSError) as problem:
            fault: Fault = "missing" if isinstance(problem, FileNotFoundError) else "crash"
            return Answer(transcript=asked, exit_code=1, fault=fault, error=f"{self.program}: {problem}")
        self._find_failure(stream, done, timeout)
        hint = f". {self.login_hint}" if stream.fault == "auth" else ""
        error = f"{self.program}: {clip(redact(stream.error).strip(), 1500).rstrip('.')}{hint}" if stream.fault else ""
        usage, self._counted = self.own_usage(stream, self._counted), stream.usage
        answer = Answer(
            final_message=stream.final_message,
            transcript=asked + stream.entries + ([Entry(role="error", content=error)] if error else []),
            exit_code=(max(done.exit_code, 0) or 1) if stream.fault else 0,
            usage=usage,
            denials=stream.denials + (blocked_writes(stream.entries) if self.is_sandboxed else []),
            fault=stream.fault,
            error=error,
            stderr=done.stderr,
            model=stream.model,
            version=stream.version,
            files={name: text.encode() for name, text in _logs(done).items() if text},
        )
        self._note_loads(answer, messages, stream, done)
        self._compare_version(stream.version)
        return answer

    def _note_loads(self, answer: Answer, messages: Sequence[str], stream: Stream, done: Finished) -> None:
        errors = failed_loads(stream.entries, self.job) | self.loader_errors(done)
        loaded = []
        for name in invoked_skills(messages, self.invocation, self.job):
            if stream.command_error:
                errors[name] = stream.command_error
                answer.stopped_at_load = True
            elif stream.commands is not None and name not in stream.commands:
                errors.setdefault(name, f"{self.program} does not list /{name} among its skills")
            elif name not in errors:
                loaded.append(name)
        if answer.stopped_at_load:
            # The agent prints the loader's error in the place of a reply.
            answer.final_message = ""
            answer.transcript = [entry for entry in answer.transcript if entry.role != "assistant"]
            answer.transcript.append(Entry(role="error", content=stream.command_error))
        loaded += loaded_skills(stream.entries, self.job) + self._chosen
        answer.loaded_skills = list(dict.fromkeys(loaded))
        answer.load_errors = {name: clip(redact(error).strip(), 1500) for name, error in errors.items()}

    def _run(self, prompt: str, stream: Stream, timeout: float | None) -> Finished:
        job = self.job
        program = agent_program(self.program, job)
        if self._setup is None:
            warn_of_parent_folders(job, self.read_from_parents)
            self._setup = self.set_up(outside_host(trial_environment(job)))
        setup = self._setup

        def on_line(line: str) -> bool:
            stream.read(Json.parse(line))
            return stream.hopeless or self._has_chosen(stream)

        argv = confined([program, *setup.arguments, *self.turn_arguments()], job, setup)
        with setup.running():
            return run_process(argv, cwd=job.workspace, env=setup.env, stdin=prompt, timeout=timeout, on_line=on_line)

    def _has_chosen(self, stream: Stream) -> bool:
        if self.job.trigger_only and stream.entries and stream.entries[-1].tool_result and not stream.counting:
            self._chosen = loaded_skills(stream.entries, self.job)
        return bool(self._chosen)

    def _find_failure(self, stream: Stream, done: Finished, timeout: float | None) -> None:
        stream.close(done)
        if stream.fault or self._chosen:
            return
        if done.timed_out and stream.retrying:
            stream.fail(f"the model still failed when time ran out: {stream.retrying}")
        elif done.timed_out:
            stream.fail(f"timed out after {timeout:.0f} s", "timeout")
        elif done.exit_code or not stream.finished:
            detail = stream.retrying or _complaint(done.stderr) or ("" if stream.session_id else done.stdout.strip())
            ending = f"exited with code {done.exit_code}" if done.exit_code else "ended without finishing its turn"
            stream.fail(f"{ending}: {detail}" if detail else ending, api_fault(detail[-1000:]) or "crash")

    def _compare_version(self, observed: str | None) -> None:
        wanted = self.job.config.version
        if wanted and wanted != "latest" and wanted.removeprefix("v") != observed:
            installed = f"{self.program} {observed}" if observed else self.program
            warn(f"engine.version is {wanted}, but upper installs no agent: the installed {installed} was used.")


def priced_by_request(requests: Sequence[ModelRequest], provider: str | None, total: Usage | None = None) -> Usage:
    """The sum of the requests. Tokens that the agent's own `total` has beyond them are added at the usual rate."""
    counted = Usage()
    for request in requests:
        if request.usage.tokens:
            cost = price(provider, request.model, request.usage, cache_write_tokens=request.cache_write_tokens)
            counted += request.usage.model_copy(update={"cost_usd": cost})
    if total and total.input_tokens >= counted.input_tokens and total.output_tokens >= counted.output_tokens:
        counted += priced(since(counted, total), provider, requests[-1].model if requests else None)
    return counted


def since(before: Usage, now: Usage) -> Usage:
    """The growth of a session's running total. A total that fell was not a running one."""
    if now.input_tokens < before.input_tokens or now.output_tokens < before.output_tokens:
        return now
    return Usage(
        input_tokens=now.input_tokens - before.input_tokens,
        output_tokens=now.output_tokens - before.output_tokens,
        cached_tokens=max(0, now.cached_tokens - before.cached_tokens),
    )


def _complaint(stderr: str) -> str:
    return "\n".join(line for line in stderr.splitlines() if not line.lower().startswith("warning")).strip()


def _logs(done: Finished) -> dict[str, str]:
    return {"events.jsonl": done.stdout, "stderr.txt": done.stderr}
