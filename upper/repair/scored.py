"""Draw one scored trial of each request."""

from collections.abc import Sequence

from upper.evaluate.request import TrialRequest
from upper.repair.gate.draws import REDRAWS
from upper.repair.history import History
from upper.results.trial import Trial


def draw_scored(
    history: History, requests: Sequence[TrialRequest], step: str, label: str, sides: Sequence[str]
) -> list[Trial]:
    """Return a trial for each request. One that ends in an error is run again, and may still be no score."""
    trials = history.draw([(request, f"{step}-0") for request in requests], label, sides)
    for attempt in range(1, REDRAWS + 1):
        gaps = [at for at, trial in enumerate(trials) if trial.status == "ERROR" and not trial.measured]
        wanted = [(requests[at], f"{step}-{attempt}") for at in gaps]
        for at, trial in zip(gaps, history.draw(wanted, label, [sides[at] for at in gaps]), strict=True):
            trials[at] = trial
    return trials
