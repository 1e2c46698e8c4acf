"""skill-up's eval.yaml and the case files that it lists."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import PurePosixPath

from upper.suite.case_list import CaseList
from upper.suite.fields import Fields
from upper.suite.loading import Loading, Source
from upper.suite.model import DEFAULT_PARALLELISM, Case, Expect, Suite
from upper.suite.read_case import Defaults, read_case_file
from upper.suite.read_checks import read_expect
from upper.suite.read_judges import SuiteJudges
from upper.suite.read_mcp import read_servers
from upper.suite.read_settings import read_settings

SCHEMA_VERSION = "v1alpha1"
_KEYS = "cases engine environment skills schema_version mcp judge judges user_simulator benchmark report"


@dataclass(frozen=True)
class MainFile:
    suite: Suite
    """Without its cases."""
    defaults: Defaults
    cases: Fields
    listed: dict[str, int]
    """Each case file, with the line that lists it."""


def read_main_file(source: Source) -> MainFile:
    top = Fields(source, source.root, "", _KEYS)
    top.choice("schema_version", (SCHEMA_VERSION,))
    cases = top.section("cases", "files defaults parallelism retry_policy")
    report = top.section("report", "formats artifacts")
    report.choices("artifacts", ("transcript", "logs"))
    suite = Suite(
        format="skill-up",
        file=source.path,
        cases=[],
        settings=read_settings(top, cases),
        parallelism=cases.integer("parallelism", 0, 256) or DEFAULT_PARALLELISM,
        baseline=bool(top.section("benchmark", "enabled").flag("enabled")),
        report_formats=report.choices("formats", ("json", "junit", "html", "markdown")),
    )
    return MainFile(suite, _defaults(top, cases), cases, _listed(cases))


def _defaults(top: Fields, cases: Fields) -> Defaults:
    defaults = cases.section("defaults", "timeout_seconds max_turns expect collect_artifacts")
    timeout = defaults.integer("timeout_seconds", None) or Defaults.timeout_seconds
    return Defaults(
        timeout_seconds=timeout if timeout and timeout > 0 else None,
        max_turns=defaults.integer("max_turns") or Defaults.max_turns,
        expect=read_expect(defaults, Expect()),
        collect_artifacts=defaults.workspace_paths("collect_artifacts"),
        judges=SuiteJudges(top),
        mcp_servers=read_servers(top),
        has_simulator=top.has("user_simulator"),
    )


def _listed(cases: Fields) -> dict[str, int]:
    cases.need("files")
    listed: dict[str, int] = {}
    for written, line in cases.lined_texts("files"):
        path = cases.source.loading.named(written)
        if path in listed:
            cases.source.report("error", f"duplicate case file `{written}`; it is listed on line {listed[path]}", line)
        listed.setdefault(path, line)
    return listed


def read_cases(main: MainFile, cases: CaseList) -> None:
    loading = main.cases.source.loading
    for path, line in main.listed.items():
        case = Case(id=PurePosixPath(path).stem, file=path)
        with loading.watching() as errors:
            if not loading.is_file(path):
                advice = "; list each file, since patterns are not expanded" if "*" in path else ""
                main.cases.source.report("error", f"`cases.files`: {main.cases.not_found(path)}{advice}", line)
            elif source := loading.source(path):
                case = read_case_file(source, main.defaults)
        cases.add(case, errors)


def unlisted_cases(loading: Loading, main: MainFile, listed_elsewhere: Collection[str]) -> list[str]:
    """Case files that lie beside the listed ones, or in `cases/`, and that no suite runs."""
    folders = {os.path.dirname(path) or "." for path in main.listed}
    folders.add(os.path.join(os.path.dirname(main.suite.file), "cases"))
    found = (path for folder in sorted(folders) for path in loading.listing(folder, ".yaml", ".yml"))
    unknown = (path for path in found if path not in main.listed and path not in listed_elsewhere)
    return [path for path in unknown if _looks_like_case(loading, path)]


def _looks_like_case(loading: Loading, path: str) -> bool:
    source = loading.aside().source(path)
    return source.root.get("input") is not None if source else PurePosixPath(path).parent.name == "cases"
