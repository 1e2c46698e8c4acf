"""What the terminal says after `lint`."""

from collections import Counter
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from upper.report.blocks import coloured, say
from upper.report.text import clean
from upper.skill.lint import Finding
from upper.system.secrets import known_secrets
from upper.system.text import plural


def print_findings(console: Console, findings: Sequence[Finding], mended: Sequence[Finding], skills: int) -> None:
    """As `file:line:`, which editors and CI systems turn into links."""
    secrets = known_secrets()

    def line(finding: Finding, state: str) -> Text:
        place, message = (" ".join(clean(text, secrets).split("\n")) for text in (finding.file, finding.message))
        return Text.assemble(
            f"{place}:{finding.line}: ", coloured(state), f": {message} ", (f"[{finding.rule}]", "dim")
        )

    for finding in mended:
        say(console, line(finding, "fixed"))
    for finding in findings:
        say(console, line(finding, finding.severity), Text(f"    {clean(finding.remedy, secrets)}", "dim"))
    fixed = f", {len(mended)} fixed" if mended else ""
    say(console, Text(f"{plural(skills, 'skill')}: {_counts(findings)}{fixed}", "bold"))


def _counts(findings: Sequence[Finding]) -> str:
    if not findings:
        return "no findings"
    count = Counter(finding.severity for finding in findings)
    parts = [plural(count["error"], "error"), plural(count["warning"], "warning")]
    if count["note"]:
        parts.append(plural(count["note"], "note"))
    return ", ".join(parts)
