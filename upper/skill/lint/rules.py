"""Every rule's id, severity and remedy. Only what breaks or endangers a skill is an error."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "note"]
"""A note comes from a rule that is often wrong, so it fails nothing."""
RULES: dict[str, tuple[Severity, str]] = {
    "file_unreadable": ("error", "Save SKILL.md as UTF-8 text that can be read."),
    "file_not_utf8": ("warning", "Save SKILL.md as UTF-8."),
    "byte_order_mark": ("warning", "Save SKILL.md as UTF-8 without a byte order mark."),
    "file_misnamed": ("warning", "Rename it to SKILL.md."),
    "frontmatter_missing": ("error", "Start SKILL.md with `name` and `description` between two `---` lines."),
    "frontmatter_invalid": ("error", "Make it valid YAML from the first line; quotes around the value often do it."),
    "name_invalid": ("error", "Use 1 to 64 lower-case letters, digits and single hyphens."),
    "name_mismatch": ("error", "Give the skill and its folder the same name."),
    "description_invalid": ("error", "In 1 to 1,024 characters, say what the skill does and when to use it."),
    "compatibility_invalid": ("error", "Keep it to 500 characters, and move the rest into the body."),
    "description_cut_short": ("error", "Put the description in quotes."),
    "description_comment": ("warning", "Put the description in quotes, or move the comment to its own line."),
    "description_no_trigger": ("warning", 'Add a sentence such as "Use when the user asks to ...".'),
    "description_tag": ("warning", "Say it without `<` and `>`."),
    "frontmatter_dashes": ("warning", "Use one or two dashes."),
    "setting_type": ("warning", "Write the value in that form; quotes around it make it text."),
    "setting_misspelt": ("warning", "Correct the spelling."),
    "body_substituted": ("warning", "Put a backslash before the dollar sign."),
    "home_path": ("warning", "Give the path from the skill's folder, or begin it with `~`."),
    "body_too_long": ("warning", "Move detail into references/, or run `upper fix --shrink`."),
    "link_missing": ("error", "Add the file, or correct the link."),
    "file_missing": ("note", "Add the file, or correct the path."),
    "syntax_error": ("error", "Correct the syntax."),
    "script_line_ends": ("error", "Save it with LF line ends; `*.sh text eol=lf` in .gitattributes keeps them."),
    "secret": ("error", "Read it from an environment variable, and revoke this one."),
    "import_undeclared": ("warning", "List the package in requirements.txt or package.json."),
    "network_no_timeout": ("warning", "Give the call a time limit, so that it cannot hang the agent."),
    "shell_from_input": ("warning", "Pass the arguments as a list, with no shell, or quote each one."),
    "path_from_input": ("note", "Resolve the path and check that it stays in its folder, or take only its name."),
    "dependency_unpinned": ("warning", "Pin the version, or give it an upper bound."),
    "dependency_missing": ("warning", "Put that skill beside this one, or drop the dependency."),
    "manifest_name": ("warning", "Use the name from SKILL.md."),
    "manifest_version": ("warning", "State one semantic version, such as 1.2.0, in both files."),
    "manifest_entrypoint": ("warning", "Name a file inside the skill."),
    "manifest_dependencies": ("warning", "List the same packages and versions in both files."),
    "manifest_permissions": ("warning", "Declare the permission, or stop using it."),
}


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    file: str
    """From the skill root."""
    line: int
    message: str
    remedy: str


def finding(rule: str, file: str, line: int | None, message: str, remedy: str | None = None) -> Finding:
    severity, usual = RULES[rule]
    return Finding(rule, severity, file, line or 1, message, remedy or usual)
