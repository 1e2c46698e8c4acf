"""The findings of a complaint, a conversation or an audit, in words."""

from collections.abc import Sequence

from rich.text import Text

from upper.report.text import one_line, plain, quoted
from upper.report.words import finding_state
from upper.results.finding import Finding, FindingState

_COLOURS: dict[FindingState, str] = {
    "fixed": "green",
    "reproduced": "red",
    "question": "yellow",
    "not_reproduced": "dim",
}
_DETAIL_LINES = 8


def state_in_words(finding: Finding) -> str:
    words = finding_state(finding)
    return f"{words}, {finding.harm} harm" if finding.harm else words


def finding_heading(finding: Finding) -> Text:
    state = (state_in_words(finding).capitalize(), f"bold {_COLOURS[finding.state]}")
    return Text.assemble(state, ": ", one_line(finding.summary))


def finding_lines(findings: Sequence[Finding]) -> list[Text]:
    lines = []
    for finding in findings:
        lines.append(finding_heading(finding))
        if finding.basis:
            lines.append(Text(f"  Basis: {one_line(finding.basis)}", "dim"))
        if finding.test:
            lines.append(Text(f"  Test: {one_line(finding.test)}", "dim"))
        if finding.detail and finding.state != "fixed":
            lines.append(quoted(plain(finding.detail), _DETAIL_LINES))
    return lines
