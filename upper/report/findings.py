"""What the terminal says after `lint`."""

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
    errors = sum(finding.severity == "error" for finding in findings)
    counts = f"{plural(errors, 'error')}, {plural(len(findings) - errors, 'warning')}" if findings else "no findings"
    say(console, Text(f"{plural(skills, 'skill')}: {counts}" + (f", {len(mended)} fixed" if mended else ""), "bold"))
