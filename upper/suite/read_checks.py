"""The checks that need no model: `expect`, and the rules of a `rule_based` judge."""

from collections.abc import Iterable
from typing import Any, TypeVar

from upper.suite.check_keys import EXPECT_KEYS, MATCHERS
from upper.suite.fields import Fields
from upper.suite.model import ExitCodeRule, Expect, FileContains, FilesRule, Rule, TextRule, ToolRule

Item = TypeVar("Item")


def unique(items: Iterable[Item]) -> list[Item]:
    return list(dict.fromkeys(items))


def read_expect(parent: Fields, defaults: Expect) -> Expect:
    if not parent.has("expect"):
        return defaults
    expect = parent.section("expect", EXPECT_KEYS)
    exit_code = expect.integer("exit_code", None)
    contents = [_file_contains(entry) for entry in expect.sections("file_contains", "path content")]
    return Expect(
        must_contain=unique(defaults.must_contain + expect.texts("must_contain")),
        # Joined, either list alone would satisfy both.
        must_contain_any=unique(expect.texts("must_contain_any") or defaults.must_contain_any),
        must_not_contain=unique(defaults.must_not_contain + expect.texts("must_not_contain")),
        exit_code=defaults.exit_code if exit_code is None else exit_code,
        files_exist=unique(defaults.files_exist + _checked_paths(expect, "files_exist")),
        files_not_exist=unique(defaults.files_not_exist + _checked_paths(expect, "files_not_exist")),
        golden_file=expect.asset("golden_file") or defaults.golden_file,
        file_contains=unique(defaults.file_contains + contents),
    )


def _checked_paths(fields: Fields, key: str) -> list[str]:
    paths = fields.workspace_paths(key)
    for path in paths:
        if "*" in path:
            fields.warn(f"{fields.name(key)} takes no patterns, so it looks for a file that is named `{path}`", key)
    return paths


def _file_contains(entry: Fields) -> FileContains:
    entry.need("path")
    return FileContains(path=entry.workspace_path("path") or "", content=entry.required("content"))


def read_rules(judge: Fields, key: str) -> list[Rule]:
    rules = []
    for entry in judge.sections(key, MATCHERS):
        if not (kinds := entry.present(MATCHERS)):
            entry.error(f"this rule checks nothing; give it one of {', '.join(MATCHERS.split())}")
            continue
        for ignored in kinds[1:]:
            entry.warn(f"`{ignored}` is ignored beside `{kinds[0]}`; start its line with `- ` to check it", ignored)
        rules.append(_rule(entry, kinds[0]))
    return rules


def _rule(entry: Fields, kind: Any) -> Rule:
    if kind == "exit_code":
        return ExitCodeRule(code=entry.integer(kind, None) or 0)
    if kind.startswith("files_"):
        entry.need(kind)
        return FilesRule(kind=kind, paths=_checked_paths(entry, kind))
    if kind.startswith("tool_"):
        keys = {"tool_called": "name args", "tool_called_in_turn": "turn name args"}.get(kind, "turn name")
        tool = entry.section(kind, keys)
        turn = _turn(tool) if "turn" in keys else None
        return ToolRule(kind=kind, name=tool.required("name"), args=tool.data_map("args"), turn=turn)
    if kind.startswith("turn_"):
        keys = "contains_all contains_any" if kind == "turn_response_contains" else "not_contains"
        reply = entry.section(kind, f"turn {keys}")
        reply.need_any(keys)
        every, some, none = (reply.texts(key) for key in ("contains_all", "contains_any", "not_contains"))
        return TextRule(kind=kind, all=every, any=some, none=none, turn=_turn(reply))
    output = entry.section(kind, "all any not")
    output.need_any("all any not")
    read = output.patterns if kind == "output_matches" else output.texts
    return TextRule(kind=kind, all=read("all"), any=read("any"), none=read("not"))


def _turn(matcher: Fields) -> int:
    matcher.need("turn")
    return matcher.integer("turn", 1) or 1
