"""One case: a folder with a prompt.md, a case.yaml or both."""

import os
from dataclasses import dataclass
from pathlib import PurePosixPath

from upper.skill.document import Node
from upper.skill.plugin import CASE_FILE, NO_CASES_IN, PROMPT_FILE, Plugin
from upper.skill.snapshot import File, Snapshot
from upper.suite.fields import Fields
from upper.suite.loading import Loading, Source
from upper.suite.model import AgentSetup, Case, Context, Judge, RuleJudge, Scaffold
from upper.suite.plugin_eval.graders import Grader, GraderReader
from upper.suite.plugin_eval.markdown import read_page
from upper.suite.plugin_eval.mocks import read_mocks
from upper.suite.plugin_eval.values import asset_in_case, path_in_case

_TOP_KEYS = "schema_version name description expected_outcome tags plugins runs"
_EXECUTION_KEYS = "max_turns timeout_seconds model append_system_prompt allowed_tools disallowed_tools env"
_DEFAULT_STEPS = 10


@dataclass(frozen=True)
class WrittenCase:
    case: Case
    """Without its graders."""
    graders: list[Grader]
    plugins: list[str]
    """The folders that it asks for, from the skill root."""


class CaseReader:
    def __init__(self, loading: Loading, plugin: Plugin, suite: str, folder: str) -> None:
        self._loading = loading
        self._plugin = plugin
        self._suite = suite
        self._folder = folder
        self._listing = self._read_yaml()
        self._execution = self._listing.section("execution", f"prompt {_EXECUTION_KEYS}")
        self._file = f"{folder}/{CASE_FILE}"
        self._prompt = self._execution.text("prompt") or ""
        self._layers = [self._listing, self._execution]
        if loading.is_file(f"{folder}/{PROMPT_FILE}"):
            self._read_prompt_file()

    def _read_yaml(self) -> Fields:
        path = f"{self._folder}/{CASE_FILE}"
        source = self._loading.source(path) if self._loading.is_file(path) else None
        source = source or Source(self._loading, path, "", Node({}, 1))
        return Fields(source, source.root, "", f"{_TOP_KEYS} execution context graders")

    def _read_prompt_file(self) -> None:
        self._file = f"{self._folder}/{PROMPT_FILE}"
        page = read_page(self._loading, self._file)
        if page:
            self._layers.append(
                Fields(page.source, page.source.root, "", f"{_TOP_KEYS} {_EXECUTION_KEYS}", strict=True)
            )
            self._prompt = page.body or self._prompt

    def _holder(self, key: str) -> Fields:
        """prompt.md overrides case.yaml."""
        return next((fields for fields in reversed(self._layers) if fields.has(key)), self._listing)

    def _text(self, key: str) -> str:
        return self._holder(key).text(key) or ""

    def _texts(self, key: str) -> list[str]:
        return self._holder(key).texts(key)

    def read(self) -> WrittenCase:
        graders = GraderReader(self._loading, self._folder, self._plugin.name).read_all(self._listing)
        self._check(graders)
        mocks = read_mocks(self._loading, self._plugin, self._suite, self._folder)
        judges: list[Judge] = []
        if mocks.conditions:
            judges.append(RuleJudge(id="mock-inputs", success=list(mocks.conditions)))
        agent = self._agent()
        case = Case(
            id=self._text("name") or PurePosixPath(self._folder).name,
            description=self._text("description") or self._text("expected_outcome"),
            tag=", ".join(self._texts("tags")),
            file=self._file,
            line=1,
            prompt=self._prompt,
            context=self._context(),
            timeout_seconds=self._holder("timeout_seconds").integer("timeout_seconds", 1, 3600) or 300,
            max_turns=agent.max_steps or _DEFAULT_STEPS,
            judges=judges,
            mcp_servers=mocks.servers,
            agent=agent,
        )
        plugins = [self._loading.normal(os.path.join(self._folder, path)) for path in self._texts("plugins")]
        return WrittenCase(case, graders, plugins)

    def _check(self, graders: list[Grader]) -> None:
        version = self._text("schema_version") or "1"
        if version.partition(".")[0] != "1":
            self._holder("schema_version").error(f"upper reads schema_version 1, not {version}", "schema_version")
        if not self._prompt.strip():
            self._loading.report("error", "the case has no prompt", self._file, 1)
        if not graders:
            self._loading.report("error", "the case has no grader; add one as graders/NAME.md", self._file, 1)
        names = [grader.judge.id for grader in graders]
        for name in dict.fromkeys(names):
            if names.count(name) > 1:
                self._loading.report("error", f"two graders are named `{name}`", self._file, 1)

    def _agent(self) -> AgentSetup:
        env = self._holder("env").text_map("env")
        for name in env:
            if not name.startswith("EVAL_"):
                self._holder("env").error(f"`env`: the name `{name}` must start with EVAL_", "env")
        return AgentSetup(
            max_steps=self._holder("max_turns").integer("max_turns", 1, 200) or _DEFAULT_STEPS,
            env=env,
            model=self._text("model") or None,
            system_prompt=self._text("append_system_prompt"),
            disallowed_tools=self._texts("disallowed_tools"),
            history=asset_in_case(self._context_keys(), "history_file", self._folder),
        )

    def _context_keys(self) -> Fields:
        return self._listing.section("context", "scaffold_script history_file add_dirs")

    def _context(self) -> Context:
        context = self._context_keys()
        readable: dict[str, File] = {}
        for written in context.texts("add_dirs"):
            path = path_in_case(context, "add_dirs", written, self._folder, "folder")
            if path is None:
                continue
            for name, file in context.read_folder("add_dirs", path).items():
                place = os.path.normpath(os.path.join(written, name))
                if not _defines_a_case(place):
                    readable[place] = file
        return Context(repo_fixture=Snapshot(readable) if readable else None, scaffold=self._scaffold(context))

    def _scaffold(self, context: Fields) -> Scaffold | None:
        written = context.text("scaffold_script")
        path = written and path_in_case(context, "scaffold_script", written, self._folder)
        if not path:
            return None
        # Scripts copy fixtures that several cases share, so they get more than their own folder.
        files = context.read_folder("scaffold_script", self._suite)
        files = files.select(lambda name: not _defines_a_case(name) and name.split("/")[0] not in NO_CASES_IN)
        files = files.select(lambda name: not name.endswith("evals.json"))
        return Scaffold(
            files=files, script=os.path.relpath(self._loading.shown(path), self._loading.shown(self._suite))
        )


def _defines_a_case(path: str) -> bool:
    parts = path.split("/")
    return parts[-1] in (PROMPT_FILE, CASE_FILE) or "graders" in parts[:-1]
