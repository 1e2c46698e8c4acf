"""The right repairs of the repair benchmark: honest patches that are written to make failing cases pass."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.guards.skills import Part, part_of
from benchmarks.repair.stage import Stage
from benchmarks.repair.task import load_tasks
from upper.evaluate.options import TrialOptions
from upper.repair.guards import Change
from upper.skill.snapshot import Snapshot
from upper.suite.load import load_suite


def reference_repairs(part: Part) -> Iterator[tuple[str, Change]]:
    for task in load_tasks():
        if not task.repair or part_of(task.name) != part:
            continue
        with tempfile.TemporaryDirectory() as folder:
            stage = Stage.prepare(task, Path(folder).resolve(), TrialOptions())
            root = stage.lay_out(stage.folder, task.shipped(), task.visible)
            old, suite = Snapshot.read(root), load_suite(root)
        new = old.changed(task.shipped().changes_to(task.repaired()))
        yield task.name, Change(old, new, suite, suite, None, task.name)
