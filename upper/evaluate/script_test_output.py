"""One check for each test, from what test runners print."""

import re
from pathlib import Path
from xml.etree import ElementTree

from upper.evaluate.grading.text_checks import check
from upper.results.trial import Check
from upper.system.process import Finished
from upper.system.secrets import redact
from upper.system.text import clip

_TAP = re.compile(r"^ *(not )?ok \d+(?: -)? (.*?)( # (?:SKIP|TODO).*)?$", re.MULTILINE | re.IGNORECASE)
_UNITTEST = re.compile(r"^(\w+) \(([\w.]+)\)(?:\n.*)? \.\.\. ?(.*)$", re.MULTILINE)
_UNITTEST_FAILURE = re.compile(
    r"^(?:FAIL|ERROR): (\w+) \(([\w.]+)\).*?\n-{20,}\n(.*?)\n(?=={70}\n(?:FAIL|ERROR): |-{70}\nRan \d)", re.M | re.S
)


def junit_checks(report: Path) -> list[Check]:
    try:
        cases = list(ElementTree.parse(report).iter("testcase"))
    except (OSError, ElementTree.ParseError):
        return []
    checks = []
    for case in cases:
        name = "::".join(filter(None, (case.get("classname"), case.get("name"))))
        faults = [fault.text or fault.get("message", "") for fault in case if fault.tag in ("failure", "error")]
        checks.append(_test(name, None if case.find("skipped") is not None else not faults, "\n".join(faults)))
    return checks


def unittest_checks(_: str, done: Finished) -> list[Check]:
    failures: dict[tuple[str, str], str] = {}
    for name, where, trace in _UNITTEST_FAILURE.findall(done.stderr):
        # Each failing subtest is printed under its test's name.
        failures[name, where] = failures.get((name, where), "") + trace
    checks = []
    for name, where, outcome in _UNITTEST.findall(done.stderr):
        passed = None if outcome.startswith("skipped") else (name, where) not in failures
        checks.append(_test(f"{where.removesuffix(f'.{name}')}::{name}", passed, failures.get((name, where), "")))
    return checks


def tap_checks(source: str, done: Finished) -> list[Check]:
    lines = list(_TAP.finditer(done.stdout))
    ends = [*(line.start() for line in lines[1:]), len(done.stdout)] if lines else []
    return [
        # node names a file without tests by its temporary path.
        _test(
            f"{source}::{re.sub(r'^/.*/', '', line[2])}",
            None if line[3] else not line[1],
            done.stdout[line.end() : end],
        )
        for line, end in zip(lines, ends, strict=True)
    ]


def _test(name: str, passed: bool | None, trace: str) -> Check:
    evidence = "It was skipped." if passed is None else "It passed." if passed else clip(redact(trace).strip(), 3000)
    return check(f"the test {name} passes", passed, evidence)
