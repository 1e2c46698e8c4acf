"""The programs that a skill needs on PATH."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from upper.skill.manifest import dependencies
from upper.skill.model import SKILL_FILE, Skill
from upper.skill.snapshot import Snapshot

# A word in prose or in a code sample may be anything, so there only these count as programs.
_WELL_KNOWN = frozenset(
    {
        "aws", "az", "bun", "bunx", "cargo", "curl", "deno", "docker", "dotnet", "ffmpeg", "ffprobe", "gcloud", "gh",
        "helm", "java", "jq", "kubectl", "libreoffice", "magick", "node", "npm", "npx", "pandoc", "pdftoppm",
        "pdftotext", "php", "pipx", "pnpm", "poetry", "psql", "pwsh", "python3", "qpdf", "rg", "Rscript", "ruby",
        "soffice", "sqlite3", "terraform", "tesseract", "uv", "uvx", "wget", "yarn", "yq",
    }
)  # fmt: skip
_SHELL_LANGUAGES = ("", "bash", "sh", "shell", "zsh", "console")
_COMMAND = re.compile(r"(?m)(?:^|[|;&]|\$\()[ \t]*(?:\$ )?(?:\w+=\S* +)*([A-Za-z][\w.+-]*)(?= |$)([^\n|;&]*)")
_SHEBANG = re.compile(r"#! ?/usr/bin/env +(?:-S +)?([\w.+-]+)")


@dataclass(frozen=True)
class Program:
    name: str
    file: str
    certain: bool
    """The skill declares it, or starts its own scripts with it. Otherwise it may be one way of several."""


def programs_needed(skill: Skill, files: Snapshot) -> list[Program]:
    found: dict[str, Program] = {}
    for program in (*_declared(skill, files), *_of_scripts(files), *_in_instructions(skill.body, files)):
        if program.name not in found or (program.certain and not found[program.name].certain):
            found[program.name] = program
    return list(found.values())


def _declared(skill: Skill, files: Snapshot) -> Iterator[Program]:
    for need in dependencies(files, skill.frontmatter):
        # This kind also holds services and variables.
        if need.kind == "program" and need.name in _WELL_KNOWN:
            yield Program(need.name, need.file, certain=True)
    for key in ("compatibility", "allowed-tools"):
        for word in re.findall(r"[\w-]+", str(skill.frontmatter.get(key, ""))):
            if word in _WELL_KNOWN:
                yield Program(word, SKILL_FILE, certain=key == "compatibility")


def _of_scripts(files: Snapshot) -> Iterator[Program]:
    for name in files:
        if not name.startswith("scripts/") or posixpath.splitext(name)[1] not in ("", ".py", ".sh", ".js", ".ts"):
            continue
        text = files.text(name) or ""
        if first := _SHEBANG.match(text):
            # A script that is started as `python3 x.py` never uses its first line.
            yield Program(first[1], name, certain=first[1] in _WELL_KNOWN)
        if name.endswith(".sh"):
            for word, _ in _COMMAND.findall(text):
                if word in _WELL_KNOWN:
                    yield Program(word, name, certain=False)


def _in_instructions(body: str, files: Snapshot) -> Iterator[Program]:
    # Claude Code runs these while it loads the skill.
    for code in re.findall(r"(?<!\S)!`([^`\n]+)`", body):
        for word, _ in _COMMAND.findall(code):
            if word in _WELL_KNOWN:
                yield Program(word, SKILL_FILE, certain="||" not in code)
    scripts = [name for name in files if name.endswith((".py", ".sh", ".js", ".mjs", ".ts", ".rb", ".R", ".ps1"))]
    for code in _shell_code(body):
        for word, rest in _COMMAND.findall(code):
            if word in _WELL_KNOWN and rest.strip():
                yield Program(word, SKILL_FILE, certain=any(script in rest for script in scripts))


def _shell_code(body: str) -> Iterator[str]:
    from markdown_it import MarkdownIt

    for token in MarkdownIt().parse(body):
        if token.type in ("fence", "code_block") and token.info.strip().lower() in _SHELL_LANGUAGES:
            yield token.content
        for child in token.children or []:
            if child.type == "code_inline":
                yield child.content
