"""What a script was seen to do, whatever its language."""

from dataclasses import dataclass, field
from typing import Literal

from upper.skill.lint.rules import Finding, finding

Ability = Literal["network", "shell", "write"]


@dataclass
class Script:
    path: str
    language: Literal["python", "javascript", "shell"]
    imports: dict[str, int] = field(default_factory=dict)
    """Modules that the language does not bring, with the line of the first import."""
    abilities: dict[Ability, int] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)

    def uses(self, ability: Ability, line: int) -> None:
        self.abilities.setdefault(ability, line)

    def report(self, rule: str, line: int, message: str, remedy: str | None = None) -> None:
        self.findings.append(finding(rule, self.path, line, message, remedy))
