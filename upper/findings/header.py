"""The comment at the top of a test that upper wrote. It says what the test is for, to people and to a later `fix`."""

import re

from upper.evaluate.script_test_files import is_script_test, mark_of
from upper.findings.reproduction import Reproduction
from upper.results.finding import Finding
from upper.skill.snapshot import Snapshot

_MARK_LINE = re.compile(r"^(#|//) upper: \w+: true\n", re.MULTILINE)
_FIELDS = {"Fault": "summary", "Basis": "basis", "File": "file"}


def with_header(code: str, finding: Finding) -> str:
    """Return a marked test with its finding below the mark."""

    def extend(mark: re.Match[str]) -> str:
        # The empty line keeps Python from reading "encoding: x" in the second line as a setting.
        lines = [mark[1]]
        for label, field in _FIELDS.items():
            lines.append(f"{mark[1]} {label}: {' '.join(str(getattr(finding, field)).split())}")
        return mark[0] + "\n".join(lines) + "\n"

    return _MARK_LINE.sub(extend, code, count=1)


def reproduction_in(files: Snapshot, test: str) -> Reproduction:
    """Read a marked test back, with the input files whose folder it names."""
    code = files.text(test) or ""
    source = "audit" if mark_of(code) == "confined" else "complaint"
    fields = {"summary": f"{test} fails", "source": source, "state": "reproduced", "test": test}
    for label, field in _FIELDS.items():
        line = re.search(rf"^(?:#|//) {label}: (.+)$", code, re.MULTILINE)
        if line:
            fields[field] = line[1]

    def belongs(path: str) -> bool:
        _, is_input, rest = path.partition("fixtures/")
        return path == test or bool(is_input and is_script_test(path, files) and rest.split("/")[0] in code)

    return Reproduction(Finding.model_validate(fields), files.select(belongs))
