"""Compare a finding's case on the version that reproduced it and on the last, with the gate's test of a gain."""

from collections.abc import Callable, Sequence
from functools import partial

from upper.evaluate.request import TrialRequest
from upper.repair.gate.draws import Draw, Draws, GateResult, Unmeasured
from upper.repair.gate.gain import confirm
from upper.repair.journal import Found
from upper.repair.rates import WHOLE_CASE
from upper.repair.run import RepairRun
from upper.results.trial import Trial

NamedTrials = Sequence[tuple[TrialRequest, str]]
GetTrials = Callable[[NamedTrials, Sequence[str]], list[Trial]]
"""Takes the trials that are wanted, and the side of each."""


class _NotDrawn(Exception):
    """A trial that the comparison needs is not stored."""


def draw_comparison(run: RepairRun, item: Found) -> None:
    """Run the trials that the comparison still lacks."""
    _compare(run, item, lambda wanted, sides: run.history.draw(wanted, "Old against new", sides))


def stored_comparison(run: RepairRun, item: Found) -> GateResult | None:
    """Return the comparison's verdict, or None if it is unfinished. This runs nothing."""
    return _compare(run, item, partial(_stored_trials, run))


def _compare(run: RepairRun, item: Found, get_trials: GetTrials) -> GateResult | None:
    tip = run.repair.tip
    then = run.repair.stored_version(item.files) if item.files else tip
    old, new = then.subject.installed.digest, tip.subject.installed.digest
    if old == new:
        return GateResult("rejected", "no_gain", "The skill has not changed since it failed.", [])
    cases = [tip.cases[str(item.finding.case)]]
    plans = {"old": then.plan_for(cases), "new": tip.plan_for(cases)}
    # Named after both versions, so that earlier trials, of an agent that may have changed, have no part in it.
    stem = f"mended-{old[:8]}-{new[:8]}"

    def sample(draws: Sequence[Draw]) -> list[Trial]:
        wanted = [(plans[draw.side][draw.case], f"{stem}-{draw.index}") for draw in draws]
        return get_trials(wanted, [draw.side for draw in draws])

    try:
        return confirm(Draws(sample), {key: [WHOLE_CASE] for key in plans["new"]}, extra_rounds=0, harm_runs=())
    except (Unmeasured, _NotDrawn):
        return None


def _stored_trials(run: RepairRun, wanted: NamedTrials, _sides: Sequence[str]) -> list[Trial]:
    try:
        return [run.repair.trials.trials(request.fingerprint)[step] for request, step in wanted]
    except KeyError:
        raise _NotDrawn from None
