"""New files of a skill-up suite, in a form that skill-up itself accepts."""

from collections.abc import Sequence

from upper.skill.document import Node
from upper.suite.markers import PLACEHOLDER_ENGINE, PLACEHOLDER_JUDGE, marker_lines
from upper.suite.model import AgentJudge, Case, RuleJudge, TextRule
from upper.suite.read_case import Defaults
from upper.suite.read_json import with_ids
from upper.suite.read_yaml import SCHEMA_VERSION
from upper.suite.write_case import NewFiles, Values, case_values, filled
from upper.suite.write_yaml import Placeholder, dump_yaml

_HEADER = "# skill-up needs the values marked as placeholders; upper picks its own until you change them.\n"


def main_file_text(case_files: Sequence[str], skill_path: str = ".") -> str:
    values = {
        "schema_version": SCHEMA_VERSION,
        "environment": {"type": "none"},
        "skills": [{"source": "local_path", "path": skill_path}],
        "engine": {"name": Placeholder(PLACEHOLDER_ENGINE)},
        "cases": {"files": list(case_files)},
        "report": {"formats": ["json", "html"]},
    }
    return _HEADER + dump_yaml(values)


def case_file_text(case: Case, files: NewFiles, main: Node | None = None) -> str:
    """`main` is the eval.yaml that will list the case, if there is one yet."""
    case = _without_extensions(case)
    suite_judge = main and main.get("judge")
    values = filled(id=case.id, title=case.title, description=case.description, tag=case.tag)
    values |= case_values(case, files, lambda key: default_limit(main, key))
    if not case.judges and (suite_judge or (main and main.get("judges"))):
        values["judge"] = {"type": "rule_based"}
    for judge in values.get("judges") or [values.get("judge", {})]:
        if judge.get("type") == "agent_judge":
            _complete(judge, case, suite_judge if "judge" in values else None)
    markers = {
        "generated": case.generated or None,
        "needs_service": case.needs_service,
        "should_trigger": case.should_trigger,
        "reference": _reference_of(case) or None,
    }
    return marker_lines(markers) + dump_yaml(values)


def _complete(judge: Values, case: Case, inherited: Node | None) -> None:
    if "engine" not in judge and not (inherited and (inherited.get("model") or inherited.get("engine"))):
        judge.setdefault("model", Placeholder(PLACEHOLDER_JUDGE))
    if inherited and inherited.get("script_path") and inherited.get("timeout_seconds"):
        # A limit that was meant for a script is too short for a model.
        judge.setdefault("timeout_seconds", case.timeout_seconds or Defaults.timeout_seconds)


def _reference_of(case: Case) -> str:
    return next((judge.reference for judge in case.judges if isinstance(judge, AgentJudge) and judge.reference), "")


def default_limit(main: Node | None, key: str) -> int | None:
    node = main
    for name in ("cases", "defaults", key):
        node = node and node.get(name)
    value = node.data() if node else None
    return value if isinstance(value, int) and value else int(getattr(Defaults, key))


def _without_extensions(case: Case) -> Case:
    """skill-up has no `expect.must_contain_any`, so that becomes the rule that means the same."""
    judges = list(case.judges)
    if case.expect.must_contain_any:
        rule = TextRule(kind="output_contains", any=case.expect.must_contain_any)
        for index, judge in enumerate(judges):
            if isinstance(judge, RuleJudge):
                judges[index] = judge.model_copy(
                    update={"success": [rule, *(other for other in judge.success if other != rule)]}
                )
                break
        else:
            judges.insert(0, RuleJudge(success=[rule]))
    expect = case.expect.model_copy(update={"must_contain_any": []})
    return case.model_copy(update={"expect": expect, "judges": with_ids(judges)})
