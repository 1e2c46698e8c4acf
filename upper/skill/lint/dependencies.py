"""Packages that are imported but not declared, or declared but not pinned, and skills that are not there."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from upper.skill.lint.code import Script
from upper.skill.lint.requirements import Requirement, canonical
from upper.skill.lint.rules import Finding, finding
from upper.skill.lint.target import Target, line_with
from upper.skill.manifest import Dependency
from upper.skill.model import SKILL_FILE
from upper.skill.read import read_skill
from upper.system.agents import SKILL_FOLDERS
from upper.system.errors import UpperError

_PACKAGE_OF = {
    "PIL": "pillow", "attr": "attrs", "bs4": "beautifulsoup4", "cv2": "opencv-python", "Crypto": "pycryptodome",
    "Bio": "biopython", "dateutil": "python-dateutil", "dns": "dnspython", "docx": "python-docx",
    "dotenv": "python-dotenv", "fitz": "pymupdf", "git": "gitpython", "googleapiclient": "google-api-python-client",
    "jwt": "pyjwt", "MySQLdb": "mysqlclient", "pptx": "python-pptx", "serial": "pyserial", "skimage": "scikit-image",
    "sklearn": "scikit-learn", "yaml": "pyyaml", "botocore": "boto3", "pkg_resources": "setuptools",
}  # fmt: skip
# Packages that cannot be installed without these others.
_BRINGS = {
    "requests": ("urllib3", "certifi", "idna"),
    "fastapi": ("pydantic", "starlette"),
    "flask": ("werkzeug", "jinja2"),
    "pandas": ("numpy", "python-dateutil"),
    "matplotlib": ("numpy", "pillow"),
    "scipy": ("numpy",),
}
_INSTALL_COMMAND = re.compile(r"(?:\b(?:pip3?|uv|conda|poetry|npm|pnpm|yarn|bun) (?:install|add|i)|--with) ([^\n`]+)")
_SAYS_NEEDED = re.compile(r"(?i)\b(?:requires|dependenc(?:y|ies)|prerequisites?)\b.{0,40}:|依赖|зависимост")
_NAME_AS_CODE = re.compile(r"`([A-Za-z][\w-]*)(?:[<>=~][^`\n]*)?`")
_VERSIONED = re.compile(r"""([A-Za-z][\w-]*)(?:: *["']?)? ?[<>=~]=""")
_LOCK_FILES = ("package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "uv.lock", "poetry.lock")


def check_imports(
    target: Target, scripts: Sequence[Script], listed: Sequence[Requirement], stated: Sequence[Dependency]
) -> Iterator[Finding]:
    imports = [(script, module, line) for script in scripts for module, line in script.imports.items()]
    if not imports:
        return
    local = {part.removesuffix(".py") for path in target.files for part in path.split("/")}
    declared = {canonical(each.name) for each in listed} | {canonical(each.name) for each in stated}
    if any(canonical(module) not in declared and module not in local for _, module, _ in imports):
        declared |= set(map(canonical, _in_prose(target)))
    for package in declared | {module for _, module, _ in imports}:
        declared.update(_BRINGS.get(package, ()))
    for script, module, line in imports:
        package = _PACKAGE_OF.get(module, module) if script.language == "python" else module
        if module not in local and not any(_provides(name, module, package) for name in declared):
            declared.add(canonical(package))
            where = "requirements.txt" if script.language == "python" else "package.json"
            message = f"`{module}` is imported, but no file of the skill declares it"
            yield finding("import_undeclared", script.path, line, message, f"Add `{package}` to {where}.")


def _in_prose(target: Target) -> list[str]:
    """Packages that the instructions name or tell the agent to install, or that a file of any format lists."""
    commands = [
        line
        for path, text in target.texts.items()
        if path.endswith((".md", ".sh"))
        for line in _INSTALL_COMMAND.findall(text)
    ]
    needs = [str(target.skill.frontmatter.get("compatibility", ""))]
    for path, text in target.texts.items():
        if path.endswith(".md"):
            needs += _names_of_needs(text)
        elif path.endswith((".yaml", ".yml", ".toml", ".txt", ".cfg")):
            needs += _VERSIONED.findall(text)
    return re.findall(r"@?\w[\w./-]*\w", " ".join([*commands, *needs]))


def _names_of_needs(page: str) -> list[str]:
    """The lines that say what is needed, and every name that the page sets as code."""
    lines = [line for line in page.split("\n") if _SAYS_NEEDED.search(line)]
    return [*lines, *_NAME_AS_CODE.findall(page)]


def _provides(declared: str, module: str, package: str) -> bool:
    """Many distributions are their module's name with something added: `psycopg2-binary`, `pygithub`."""
    wanted = canonical(module)
    return declared.startswith(canonical(package)) or f"-{wanted}-" in f"-{declared}-" or declared == f"py{wanted}"


def check_pins(target: Target, listed: Sequence[Requirement], stated: Sequence[Dependency]) -> Iterator[Finding]:
    locked = any(path.rpartition("/")[2] in _LOCK_FILES for path in target.files)
    named = {canonical(each.name) for each in listed}
    only_stated = [
        Requirement(each.name, each.constraint, each.file, line_with(target.texts[each.file], each.name))
        for each in stated
        if each.kind == "package" and canonical(each.name) not in named
    ]
    for each in (*listed, *only_stated):
        if not each.bounded and not (locked and each.file.endswith(("package.json", "pyproject.toml"))):
            message = f"`{each.name}` has no upper bound, so its next release can break the skill"
            yield finding("dependency_unpinned", each.file, each.line, message)


def check_needed_skills(target: Target, stated: Sequence[Dependency]) -> Iterator[Finding]:
    for need in stated:
        if need.kind == "skill" and not _is_available(need.name, target.home):
            line = line_with(target.texts[need.file], need.name)
            message = f"it needs the skill `{need.name}`, which is neither beside it nor installed"
            yield finding("dependency_missing", need.file, line, message)


def _is_available(name: str, home: Path) -> bool:
    folders = [home.parent, *(above / place for above in (*home.parents, Path.home()) for place in SKILL_FOLDERS)]
    if any(os.path.isfile(folder / name / SKILL_FILE) for folder in folders):
        return True
    # A clone is often named `<name>-skill` or `<name>-main`.
    for file in home.parent.glob(f"*{glob.escape(name)}*/{SKILL_FILE}"):
        with suppress(UpperError):
            if read_skill(file.parent).name == name:
                return True
    return False
