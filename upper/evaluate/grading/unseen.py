"""Decide when a criterion gets no score because upper's own limits kept its subject from the judge.

The judge only points at an item of the list that code made. So it cannot excuse a run from which nothing was kept.
"""

import re
from dataclasses import dataclass

from upper.documents.kinds import TEXT, kind_of
from upper.documents.showing import is_mentioned
from upper.evaluate.artifacts import files_in
from upper.evaluate.grading.checks import Observed
from upper.evaluate.grading.material import Material
from upper.evaluate.grading.reply import Grade
from upper.results.trial import Check
from upper.system.events import warn

PICTURES = "pictures"
_FILE_NAME = re.compile(r"(?<![\w./:*-])[\w][\w./-]*\.\w{2,5}\b", re.ASCII)
_MOST_LISTED = 30
_ADVICE = "A larger context.limits.max_bytes, another --judge-model or a script judge may help."


@dataclass
class Gaps:
    """What a judge was not shown, by the ids that it may answer with."""

    parts: dict[str, str]
    material: Material
    seen: Observed

    @classmethod
    def of(cls, material: Material, seen: Observed) -> "Gaps":
        listed = material.left_out[:_MOST_LISTED]
        if len(material.left_out) > _MOST_LISTED:
            listed.append("parts of further files, which are named in the list of files")
        parts = {f"gap-{number}": part for number, part in enumerate(listed, 1)}
        if material.pictures:
            parts[PICTURES] = "the pictures, if this model takes none"
        return cls(parts, material, seen)

    def record(self, check: Check, grade: Grade) -> None:
        """Put the judge's grade on the check, or mark the check as unseen."""
        part = self.parts.get(grade.needs.strip())
        if part is None or grade.passed or self._is_about_a_broken_file(check.text):
            check.passed = grade.passed
            check.evidence = grade.evidence
            return
        check.unseen = True
        check.evidence = f"No score, since upper did not show the judge {part}. {grade.evidence}"
        warn(f"The criterion {check.text!r} got no score, since upper did not show the judge {part}. {_ADVICE}")

    def _is_about_a_broken_file(self, criterion: str) -> bool:
        """A deliverable that is missing or corrupt is the agent's failure, whatever else was left out."""
        if any(is_mentioned(name, criterion) for name in self.material.corrupt):
            return True
        documents = [name for name in _FILE_NAME.findall(criterion) if kind_of(name) != TEXT]
        if not documents or self.seen.workspace is None:
            return False
        present = [name for name, _ in files_in(self.seen.workspace, frozenset({".git"}))]
        return not any(is_mentioned(name, criterion) for name in present)
