import pytest

from benchmarks.real_faults import task as tasks
from benchmarks.real_faults.__main__ import measure_once, verify
from benchmarks.real_faults.score import table
from tests.support import faulty
from tests.support.files import commit_all, git, write_files
from tests.support.model_server import call
from tests.support.repairs import edits, replace_in
from upper.evaluate.options import TrialOptions
from upper.system.sandbox import can_confine


def test_the_scored_tasks_are_many_and_apart_from_those_for_practice():
    every = tasks.load_tasks()
    scored = [task for task in every if task.use == "score"]
    practised = {task.folder_name for task in every if task.use == "practice"}
    assert len(scored) >= 20
    assert sum(task.kind != "script" for task in scored) >= 5
    assert practised.isdisjoint(task.folder_name for task in scored)


@pytest.mark.skipif(not can_confine(), reason="needs a sandbox")
def test_a_repair_that_misses_the_fault_is_counted_as_a_false_claim(tmp_path, monkeypatch, model_server):
    clone = tmp_path / "clones" / "shop+skills"
    faulty.write_faulty_skill(clone / "invoice")
    commit_all(clone)
    replace_in(clone / "invoice/scripts/total.py", *faulty.SEPARATOR_FIX)
    commit_all(clone)
    check = "import sys\nsys.exit('replace' not in open(sys.argv[1] + '/scripts/total.py').read())"
    monkeypatch.setattr(tasks, "TASKS", write_files(tmp_path / "tasks", {"total/check.py": check}))
    where = {"repository": "shop/skills", "commit": git(clone, "rev-parse", "HEAD"), "path": "invoice"}
    task = tasks.Task(name="total", kind="script", use="score", complaint="Wrong total", fault="Commas", **where)
    assert verify([task], clone.parent) == 0

    options = TrialOptions(fixer="openai/m")
    model_server.script([edits(*faulty.SEPARATOR_FIX, "scripts/total.py")[0], call("finish", fixed=True, message="")])
    measure_once(task, "baseline", options, clone.parent, tmp_path / "out")
    faulty.script_models(model_server, [faulty.empty_test()], [edits(*faulty.EMPTY_FIX, "scripts/total.py")])
    measure_once(task, "complaint", options, clone.parent, tmp_path / "out")

    rows = table(tmp_path / "out")
    assert "| The hidden check passes | 0 of 1 | 1 of 1 |" in rows
    assert "| Says fixed, and the hidden check fails | 1 of 1 | 0 of 1 |" in rows
    assert "passes after | 1 of 1 |" in rows
