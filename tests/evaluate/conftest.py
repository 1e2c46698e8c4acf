import pytest

from tests.support.skills import write_skill
from upper.evaluate.options import TrialOptions
from upper.evaluate.request import plan_trials
from upper.evaluate.subject import load_subject
from upper.evaluate.trial.run import run_trial


@pytest.fixture
def trial_of(tmp_path):
    """One trial of one case, which is a case file's keys or its whole text."""

    def run(case, *, options=None, files=None, **skill):
        text = {"evals/cases/only.yaml": case} if isinstance(case, str) else {}
        keys = {} if text else case if "input" in case else {"input": {"prompt": "Go."}, **case}
        root = write_skill(tmp_path / "greet", cases={"only": keys}, files={**(files or {}), **text}, **skill)
        subject = load_subject(root)
        assert not [problem for problem in subject.suite.problems if problem.severity == "error"]
        return run_trial(plan_trials(subject, TrialOptions(**(options or {})))[0])

    return run


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("upper.evaluate.pool.RETRY_SECONDS", 0.001)
