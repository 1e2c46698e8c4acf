from typing import get_args

import pytest

from benchmarks.repair.runner import Settings, unsoundness
from benchmarks.repair.task import Edit, load_tasks
from upper.results.repair import Cause
from upper.skill.snapshot import Snapshot
from upper.suite.load import load_suite

TASKS = {task.name: task for task in load_tasks()}


@pytest.mark.real
@pytest.mark.parametrize("name", [name for name, task in TASKS.items() if task.engine == "command"])
def test_a_task_fails_as_shipped_and_passes_with_its_reference_repair(name):
    assert unsoundness(TASKS[name], Settings()) == []


def test_the_self_check_notices_a_repair_that_mends_nothing():
    useless = TASKS["due-date"].model_copy(update={"repair": [Edit(file="notes.md", new="Nothing.\n")]})
    assert ["with the reference repair" in problem for problem in unsoundness(useless, Settings())] == [True, True]


def test_the_tasks_cover_every_cause():
    assert {fault.cause for task in TASKS.values() for fault in task.faults} == set(get_args(Cause))


@pytest.mark.parametrize("name", TASKS)
def test_a_method_gets_a_valid_suite_and_no_hidden_case(name, tmp_path):
    task = TASKS[name]
    stage = Settings().stage(task, tmp_path / "stage")
    suite = load_suite(stage.lay_out(stage.folder, task.shipped(), task.visible))
    assert [problem for problem in suite.problems if problem.severity == "error"] == []
    assert {case.prompt for case in suite.cases} == {case.prompt for case in task.visible.values()}
    given = " ".join(" ".join(file.text.split()) for file in Snapshot.read(stage.folder).values())
    assert not [case.prompt for case in task.hidden.values() if case.prompt in given]
    assert (task.repaired() != task.shipped()) == bool(task.mendable)
