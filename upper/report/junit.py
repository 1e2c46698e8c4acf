"""JUnit XML: a run in skill-up's shape, and repairs with one suite a skill."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from upper.report import words
from upper.report.benchmark import timestamp
from upper.report.text import clean, one_line
from upper.results.repair import Blocker, CaseOutcome, FixOutcome, SkillOutcome
from upper.results.run import Run
from upper.results.trial import Trial
from upper.system.secrets import known_secrets


def run_junit(run: Run) -> str:
    suite = Element("testsuite", name=run.skill_name)
    for trial in run.primary:
        case = _test_case(suite, trial.case_id, trial.duration_ms / 1000)
        _judge_properties(case, trial)
        reasons = "\n".join(words.failure_lines(trial))
        if trial.status == "FAIL":
            _failure(case, reasons)
        elif trial.status == "ERROR":
            _error(case, trial.error or reasons)
        elif trial.status == "SKIP":
            SubElement(case, "skipped", message=reasons)
    _count(suite, words.spent_on([run]).seconds)
    suite.set("timestamp", timestamp(run.started))
    return _document([suite])


def fix_junit(outcome: FixOutcome) -> str:
    """Each case as it stands on the repair's branch."""
    return _document(_repair_suite(skill) for skill in outcome.skills)


def _repair_suite(outcome: SkillOutcome) -> Element:
    suite = Element("testsuite", name=outcome.skill)
    _properties(suite, {"status": outcome.status, "branch": outcome.branch or ""})
    for case in outcome.cases:
        names = {case.id, case.id.rpartition("@")[0]}
        _repair_case(suite, case, [blocker for blocker in outcome.blockers if names & set(blocker.cases)])
    for finding in outcome.findings:
        if finding.test and not finding.case:
            test = _test_case(suite, finding.test, 0)
            if finding.state != "fixed":
                _failure(test, finding.summary)
    # A repair that ended early has no failing case to show for it, and must not read as green.
    if outcome.status != "passed" and suite.find("testcase/failure") is None and suite.find("testcase/error") is None:
        _error(_test_case(suite, "repair", 0), _explained(words.spaced(outcome.status), outcome.blockers))
    _count(suite, outcome.spent.seconds)
    return suite


def _repair_case(suite: Element, outcome: CaseOutcome, blockers: list[Blocker]) -> None:
    case = _test_case(suite, outcome.id, 0)
    counts = f"trials passed before {words.ratio(outcome.before)}, after {words.ratio(outcome.after)}"
    text = _explained(f"{words.spaced(outcome.state)}: {counts}", blockers)
    if outcome.state in ("failed", "flaky"):
        _failure(case, text)
    elif outcome.state == "error":
        _error(case, text)
    elif outcome.state in ("skipped", "not_run"):
        SubElement(case, "skipped", message=text)
    else:
        SubElement(case, "system-out").text = text


def _explained(text: str, blockers: list[Blocker]) -> str:
    return "\n".join([text, *(f"{each.cause}: {each.detail}\nNext step: {each.next_step}" for each in blockers)])


def _test_case(suite: Element, name: str, seconds: float) -> Element:
    return SubElement(suite, "testcase", name=name, classname=suite.attrib["name"], time=f"{seconds:.3f}")


def _failure(case: Element, text: str) -> None:
    SubElement(case, "failure", type="AssertionFailure", message=f"case {case.attrib['name']} failed").text = text


def _error(case: Element, text: str) -> None:
    SubElement(case, "error", type="ExecutionError", message=one_line(text)).text = text


def _judge_properties(case: Element, trial: Trial) -> None:
    skills = trial.details.get("judge_skills")
    if skills and isinstance(skills, list):
        values = {"judge.skills.count": str(len(skills))}
        for index, skill in enumerate(skill for skill in skills if isinstance(skill, dict)):
            for key, value in skill.items():
                values[f"judge.skills.{index}.{key}"] = ",".join(
                    map(str, value if isinstance(value, list) else [value])
                )
        _properties(case, values)


def _properties(parent: Element, values: dict[str, str]) -> None:
    properties = SubElement(parent, "properties")
    for name, value in values.items():
        SubElement(properties, "property", name=name, value=value)


def _count(suite: Element, seconds: float) -> None:
    paths = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    suite.attrib |= {name: str(len(suite.findall(path))) for name, path in paths.items()} | {"time": f"{seconds:.3f}"}


def _document(suites: Iterable[Element]) -> str:
    root = Element("testsuites")
    root.extend(list(suites))
    secrets = known_secrets()
    for element in root.iter():
        element.text = element.text and clean(element.text, secrets)
        element.attrib = {name: clean(value, secrets) for name, value in element.attrib.items()}
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'
