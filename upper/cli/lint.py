"""`upper lint`."""

import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from upper.cli.flags import AsJson, ChangedSince, SkillPaths
from upper.cli.output import FAILED, OK, print_json
from upper.system.errors import UpperError

if TYPE_CHECKING:
    from upper.skill.lint import Finding


def lint(
    skills: SkillPaths = None,
    fix: Annotated[bool, Option("--fix", help="Mend the mechanical faults, in your files.")] = False,
    ignore: Annotated[list[str] | None, Option(metavar="RULE", help="Leave out a rule. Repeat it for several.")] = None,
    strict: Annotated[bool, Option("--strict", help="Exit 1 on a warning too.")] = False,
    changed_since: ChangedSince = None,
    as_json: AsJson = False,
) -> int:
    """Find faults in skills, without a model. An error exits 1; advice is a warning."""
    from upper.skill.find import find_misnamed, find_skills
    from upper.skill.lint import RULES
    from upper.skill.lint.many import lint_skills
    from upper.skill.lint.mend import mend_skill
    from upper.skill.lint.rules import finding

    ignored = set(ignore or ())
    if unknown := sorted(ignored - set(RULES)):
        raise UpperError(f"--ignore: there is no rule `{unknown[0]}`; the rules are {', '.join(RULES)}")
    roots = list(dict.fromkeys(location.root for location in find_skills(skills, changed_since)))
    mended = [_placed(each, root) for root in roots for each in mend_skill(root, ignored)] if fix else []
    found = list(zip(roots, lint_skills(roots), strict=True))
    for file in find_misnamed(skills, changed_since):
        found.append((file.parent, [finding("file_misnamed", file.name, 1, "agents look only for SKILL.md")]))
    findings = [_placed(each, root) for root, group in found for each in group if each.rule not in ignored]
    if as_json:
        print_json({"findings": [*map(asdict, findings)], "fixed": [*map(asdict, mended)], "skills": len(roots)})
    else:
        from upper.report.findings import print_findings
        from upper.report.terminal import open_console

        print_findings(open_console(), findings, mended, len(roots))
    failing = ("error", "warning") if strict else ("error",)
    return FAILED if any(each.severity in failing for each in findings) else OK


def _placed(finding: "Finding", root: Path) -> "Finding":
    """With a path that opens from where the user stands."""
    path = str(root / finding.file)
    return replace(finding, file=path.removeprefix(os.path.join(os.getcwd(), "")))
