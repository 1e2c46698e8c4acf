"""A case as the values that skill-up's YAML holds, and the files that it needs beside it."""

from collections.abc import Callable, Mapping
from pathlib import PurePosixPath
from typing import Any

from upper.skill.snapshot import File, Snapshot
from upper.suite.loading import leaves
from upper.suite.model import (
    AgentJudge,
    Asset,
    Case,
    Context,
    EngineConfig,
    ExitCodeRule,
    Expect,
    FilesRule,
    Judge,
    JudgeContext,
    McpServer,
    Part,
    PatternRule,
    Rule,
    RuleJudge,
    ScriptJudge,
    SkillSource,
    ToolRule,
)
from upper.suite.write_yaml import dump_yaml
from upper.system.errors import UpperError

Values = dict[str, Any]


class NewFiles:
    """Files to add to a skill, under `folder`, at paths that nothing has taken."""

    def __init__(self, present: Snapshot, folder: str) -> None:
        self.added: dict[str, File] = {}
        self._present = present
        self.folder = PurePosixPath(folder)
        self._taken: set[str] = set()
        self._take(present)

    def _take(self, files: Mapping[str, File]) -> None:
        # Compared without case, as macOS does.
        self._taken.update(str(part).lower() for path in files for part in (path, *PurePosixPath(path).parents))

    def _free(self, name: str, suffix: str) -> str:
        path, number = f"{self.folder / name}{suffix}", 1
        while path.lower() in self._taken:
            path = f"{self.folder / name}-{(number := number + 1)}{suffix}"
        return path

    def _add(self, files: Mapping[str, File]) -> None:
        self.added.update(files)
        self._take(files)

    def holds(self, path: str, data: bytes) -> bool:
        """Whether the skill has this very file already."""
        return path in self._present and self._present[path].data == data

    def text(self, name: str, suffix: str, text: str) -> str:
        self._add({(path := self._free(name, suffix)): File(text.encode())})
        return path

    def tree(self, name: str, files: Mapping[str, File]) -> str:
        folder = self._free(name, "")
        self._add({f"{folder}/{path}": file for path, file in files.items()})
        return folder

    def asset(self, asset: Asset) -> str:
        there = self.added.get(asset.path) or self._present.get(asset.path)
        if leaves(asset.path) or (there and (there.link or there.data == asset.data)):
            return asset.path
        wanted = PurePosixPath(asset.path)
        usable = wanted.is_relative_to(self.folder) and asset.path.lower() not in self._taken
        path = asset.path if usable else self._free(f"fixtures/{wanted.stem}", wanted.suffix)
        self._add({path: File(asset.data, executable=asset.data.startswith(b"#!"))})
        return path


def filled(**values: Any) -> Values:
    """Without the keys that say nothing."""
    return {key: value for key, value in values.items() if value not in (None, "", [], {})}


def _changed(part: Part, *leaving_out: str) -> Values:
    return part.model_dump(exclude_defaults=True, exclude=set(leaving_out))


def case_values(case: Case, files: NewFiles, suite_default: Callable[[str], int | None]) -> Values:
    """Every key but the id and the prose. `suite_default` gives the limits that need not be repeated."""
    limits = {key: getattr(case, key) for key in ("timeout_seconds", "max_turns") if key in case.model_fields_set}
    judges = [_judge(judge, files) for judge in case.judges]
    listed = any(judge.id for judge in case.judges)
    return filled(
        input=filled(prompt=case.prompt, turns=[{"role": "user", **_changed(turn)} for turn in case.turns]),
        user_simulator=filled(scenario=case.scenario),
        context=_context(case.id, case.context, files),
        constraints=filled(**{key: value for key, value in limits.items() if value != suite_default(key)}),
        mcp=filled(servers=[_server(case.id, server, files) for server in case.mcp_servers if server.mode == "mocked"]),
        collect_artifacts=case.collect_artifacts,
        expect=_expect(case.expect, files),
        judge=judges[0] if judges and not listed else None,
        judges=judges if listed else None,
    )


def is_plain_text(data: bytes) -> bool:
    """Whether an input can stand in a case's file. A PDF or a tar may be valid UTF-8, and is still no text."""
    if b"\0" in data or data.startswith(b"%PDF"):
        return False
    return data.decode(errors="ignore").encode() == data


def _context(case_id: str, context: Context, files: NewFiles) -> Values:
    texts, fixture = {}, dict(context.repo_fixture or {})
    for path, data in context.files.items():
        if is_plain_text(data):
            texts[path] = data.decode()
        else:
            fixture[path] = File(data)
    git = context.git and filled(
        init=context.git.init,
        checkout=context.git.checkout,
        apply_diff=context.git.apply_diff and files.asset(context.git.apply_diff),
        remotes=[{"name": name, "url": url} for name, url in context.git.remotes.items()],
    )
    return filled(repo_fixture=fixture and files.tree(f"fixtures/{case_id}", fixture), git=git, files=texts)


def _server(case_id: str, server: McpServer, files: NewFiles) -> Values:
    tools = {tool.name: _changed(tool, "name") for tool in server.tools}
    config = tools and files.text(f"fixtures/mcp/{case_id}", ".yaml", dump_yaml({"tools": tools}))
    return filled(name=server.name, mode="mocked", config_ref=config)


def _expect(expect: Expect, files: NewFiles) -> Values:
    return _changed(expect, "golden_file") | filled(golden_file=expect.golden_file and files.asset(expect.golden_file))


def _judge(judge: Judge, files: NewFiles) -> Values:
    head = filled(id=judge.id, type=judge.type)
    if isinstance(judge, RuleJudge):
        return head | filled(success=list(map(_rule, judge.success)), failure=list(map(_rule, judge.failure)))
    if isinstance(judge, ScriptJudge):
        return head | {"script_path": files.asset(judge.script)} | _changed(judge, "script")
    return head | _agent_judge(judge, files)


def _agent_judge(judge: AgentJudge, files: NewFiles) -> Values:
    if judge.context.focus:
        # No key holds a focus, so the judge gets everything, of which that is a part.
        judge = judge.model_copy(update={"context": JudgeContext()})
    limit_keys = ("max_bytes", "transcript_max_turns", "workspace_diff_max_lines")
    context = judge.context.model_dump(
        exclude={"attachments", "focus"}, exclude_defaults=judge.context.profile == "standard"
    )
    limits = filled(**{key: context.pop(key, None) for key in limit_keys})
    attachments = [filled(path=files.asset(asset), label=asset.label) for asset in judge.context.attachments]
    return filled(
        model=judge.model,
        engine=judge.engine and _engine(judge.engine),
        criteria=judge.criteria,
        pass_threshold=judge.pass_threshold,
        timeout_seconds=judge.timeout_seconds,
        skills=[_skill(skill) for skill in judge.skills],
        output={"mode": "file"} if judge.output_mode == "file" else None,
        context=context | filled(limits=limits, attachments=attachments),
    )


def _engine(engine: EngineConfig) -> Values:
    model = filled(provider=engine.provider, name=engine.model, base_url=engine.base_url)
    return _changed(engine, "provider", "model", "base_url") | filled(model=model)


def _skill(skill: SkillSource) -> Values:
    return {"source": "local_path", "path": skill.path, **_changed(skill, "files")}


def _rule(rule: Rule) -> Values:
    if isinstance(rule, PatternRule):
        raise UpperError(
            "skill-up's format has no rule for a pattern in a file or in a file's name; keep this suite as it is"
        )
    if isinstance(rule, ExitCodeRule):
        return {rule.kind: rule.code}
    if isinstance(rule, FilesRule):
        return {rule.kind: rule.paths}
    if isinstance(rule, ToolRule):
        return {rule.kind: filled(turn=rule.turn, name=rule.name, args=rule.args)}
    if rule.turn is None:
        return {rule.kind: filled(**{"all": rule.all, "any": rule.any, "not": rule.none})}
    return {rule.kind: filled(turn=rule.turn, contains_all=rule.all, contains_any=rule.any, not_contains=rule.none)}
