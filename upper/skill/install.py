"""Copy a skill to where an agent finds it, and list what is there."""

import hashlib
import secrets
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from upper.skill.dotenv import without_dotenv
from upper.skill.manifest import declarations
from upper.skill.model import SKILL_FILE, Skill
from upper.skill.read import read_skill
from upper.skill.snapshot import File, Snapshot
from upper.skill.versions import version_of
from upper.system.agents import AGENT_FOLDERS, agent_named
from upper.system.bundled import bundled
from upper.system.errors import UpperError
from upper.system.files import remove_tree

RECEIPT = ".upper-install.json"
FORMAT_VERSION = 1
_BUNDLED = "upper"
Scope = Literal["project", "global"]


class _Receipt(BaseModel):
    """What upper wrote, so that it can tell its own files from everyone else's."""

    format_version: int = FORMAT_VERSION
    source: str = ""
    files: dict[str, str] = {}


class Installation(BaseModel):
    skill: str
    agent: str
    path: Path
    status: Literal["installed", "updated", "unchanged", "refused"]
    detail: str = ""


class Installed(BaseModel):
    name: str
    version: str | None
    path: Path
    scope: Scope
    agents: list[str]
    by_upper: bool


@dataclass(frozen=True)
class _Source:
    label: str
    files: Snapshot


def install_skill(root: Path | None, agent: str, scope: Scope, project: Path) -> Installation:
    """`root` None is upper's own skill. Only files that upper wrote, and nobody changed, are ever replaced."""
    folder = root or bundled("skills/skill-upper")
    name = read_skill(folder).name
    source = _Source(str(root) if root else _BUNDLED, _installable(Snapshot.read(folder, follow_links=True)))
    target = _folders(agent, scope, project)[0] / name
    outcome = Installation(skill=name, agent=agent, path=target, status="installed")
    if target.is_symlink() or target.exists():
        outcome.status, outcome.detail = _update(target, source)
    else:
        _put(target, source)
    if outcome.status != "refused":
        outcome.detail = _namesakes(outcome, source, project)
    return outcome


def list_installed(project: Path, agents: list[str]) -> list[Installed]:
    found: dict[Path, Installed] = {}
    scopes: tuple[Scope, ...] = ("global", "project")
    for scope in scopes:
        for agent in agents:
            for file in (file for top in _folders(agent, scope, project) for file in top.glob(f"*/{SKILL_FILE}")):
                if file.parent not in found:
                    found[file.parent] = _describe(file.parent, scope)
                if agent not in found[file.parent].agents:
                    found[file.parent].agents.append(agent)
    return sorted(found.values(), key=lambda skill: (skill.name, skill.path))


def _folders(agent: str, scope: Scope, project: Path) -> list[Path]:
    known = agent_named(agent)
    if scope == "project":
        return [project / folder for folder in known.project_skills]
    return [folder.path for folder in known.user_skills]


def _installable(files: Snapshot) -> Snapshot:
    """Without the evals, the author's keys, and copies that were installed inside the skill's own folder."""
    left_out = {"evals", "evals.json", RECEIPT, *AGENT_FOLDERS}
    return without_dotenv(files).select(lambda path: path.split("/")[0] not in left_out)


def _update(target: Path, source: _Source) -> tuple[Literal["updated", "unchanged", "refused"], str]:
    present = Snapshot.read(target) if target.is_dir() else Snapshot()
    receipt = _receipt(target)
    ours = receipt is not None and receipt.source == source.label
    written = receipt.files if receipt and ours else {}
    if _holds(present, source.files) and not (written.keys() - source.files.keys()):
        return "unchanged", ""
    if not ours:
        origin = f"was installed from {receipt.source}" if receipt else "upper did not install"
        return "refused", f"A skill of this name, which {origin}, is already there. Move it away first."
    found = {path: _digest(file) for path, file in present.items()}
    new = {path: _digest(file) for path, file in source.files.items()}
    touched = found.keys() & {*written, *new}
    if edited := sorted(path for path in touched if found[path] not in (written.get(path), new.get(path))):
        return "refused", f"The installed copy has edits in {', '.join(edited)}. Move it away first."
    _put(target.resolve(), source, touched)
    return "updated", ""


def _holds(present: Snapshot, files: Snapshot) -> bool:
    return all(path in present and present[path].data == file.data for path, file in files.items())


def _put(target: Path, source: _Source, replaced: Collection[str] = ()) -> None:
    """Swap whole folders, so that an agent never finds half a skill. What the user added is carried over."""
    receipt = _Receipt(source=source.label, files={path: _digest(file) for path, file in source.files.items()})
    staging = target.with_name(f".upper-{secrets.token_hex(6)}")
    try:
        if target.exists():
            shutil.copytree(target, staging / "new", symlinks=True)
        for path in replaced:
            (staging / "new" / path).unlink()
        source.files.with_text(RECEIPT, receipt.model_dump_json(indent=2)).write(staging / "new")
        if target.exists():
            target.rename(staging / "old")
        (staging / "new").rename(target)
    finally:
        if not target.exists() and (staging / "old").exists():
            (staging / "old").rename(target)
        remove_tree(staging)


def _receipt(folder: Path) -> _Receipt | None:
    try:
        receipt = _Receipt.model_validate_json((folder / RECEIPT).read_bytes())
    except (OSError, ValidationError):
        return None
    if receipt.format_version > FORMAT_VERSION:
        raise UpperError("a newer upper installed this skill; upgrade upper to update it", folder / RECEIPT)
    return receipt


def _digest(file: File) -> str:
    return hashlib.sha256(file.data).hexdigest()


def _namesakes(outcome: Installation, source: _Source, project: Path) -> str:
    others = [
        str(other.path)
        for other in list_installed(project, [outcome.agent])
        if other.name == outcome.skill and not _holds(Snapshot.read(other.path), source.files)
    ]
    return f"{outcome.agent} also finds another skill of this name in {', '.join(others)}." if others else ""


def _describe(folder: Path, scope: Scope) -> Installed:
    try:
        skill = read_skill(folder)
    except UpperError:
        skill = Skill(name=folder.name)
    return Installed(
        name=skill.name,
        version=version_of(declarations(folder)),
        path=folder,
        scope=scope,
        agents=[],
        by_upper=(folder / RECEIPT).is_file(),
    )
