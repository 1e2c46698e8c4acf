"""When a patch does harm, find the edit that does it, so that the others need not be lost."""

from dataclasses import dataclass

from upper.repair.candidate import Candidate
from upper.repair.edits import without_each_edit
from upper.repair.gate import GateResult
from upper.repair.gate.culprit import healed_version
from upper.skill.diff import unified_diff
from upper.skill.snapshot import Snapshot
from upper.system.secrets import redact
from upper.system.text import clip


@dataclass(frozen=True)
class Rest:
    """A patch without its harmful edit."""

    files: Snapshot
    finding: str


def rest_without_harm(candidate: Candidate, result: GateResult) -> Rest | None:
    """Return what is left of the patch, or None if no single edit explains the harm."""
    if not result.harmed:
        return None
    versions = {}
    for files in without_each_edit(candidate.old.files, candidate.new.files):
        version = candidate.run.repair.version(files)
        if version.runnable and not version.plan_error:
            versions[files.digest[:8]] = version
    plans = {name: candidate.plan_of(version) for name, version in versions.items()}
    healed = healed_version(candidate.sampler(plans), list(plans), result.harmed) if plans else None
    if healed is None:
        return None
    files = versions[healed].files
    edit = _in_short(files, candidate.new.files)
    return Rest(files, f"The harm to {', '.join(result.harmed)} comes from this edit: {edit}")


def _in_short(without: Snapshot, whole: Snapshot) -> str:
    changed = []
    for line in unified_diff(without, whole).splitlines():
        if line.startswith(("+", "-")) and not line.startswith(("+++", "---")) and line[1:].strip():
            changed.append(line)
    paths = ", ".join(without.changes_to(whole))
    return redact(f"{paths}: {clip(' '.join(changed), 400)}")
