"""Prove the claim "judged better": a blind judge prefers the new outputs, and no check is harmed."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from fractions import Fraction

from upper.evaluate.budget import MeteredModel
from upper.evaluate.request import TrialRequest
from upper.improve.better import FIRST_LOOK, Score, decide_better
from upper.improve.judge import PairJudge
from upper.improve.pairs import Judgement, Pair, Winner
from upper.improve.review.feedback import FeedbackStore
from upper.improve.review.sheet import Sheet
from upper.models.protocol import Model
from upper.models.select import open_model
from upper.repair.author_review import sheet_file
from upper.repair.candidate import Candidate, broken_script_tests, search_for_harm
from upper.repair.claims import JudgedBetter
from upper.repair.fresh_requests import cases_for, choose_requests
from upper.repair.gate import GateResult
from upper.repair.gate.draws import describe_p
from upper.repair.run import RepairRun
from upper.repair.scored import draw_scored
from upper.repair.version import Version
from upper.results.lift import token_ratio
from upper.results.proof import Judged
from upper.results.trial import Trial
from upper.skill.diff import unified_diff
from upper.suite.model import DEFAULT_PARALLELISM, Case
from upper.system.errors import UpperError
from upper.system.events import activity
from upper.system.secrets import redact
from upper.system.text import plural


def judge_of(run: RepairRun) -> Model:
    """Return the model that compares outputs. Raises UpperError if there is no capable one."""
    named = run.repair.options.judge_model
    model = MeteredModel(open_model(named), run.budget) if named else run.model
    if model.small:
        raise UpperError(f"--improve needs a capable judge, and {model.name} is too small; name one with --judge-model")
    return model


def prove_judged_better(candidate: Candidate, claim: JudgedBetter) -> GateResult:
    broken = broken_script_tests(candidate)
    if broken:
        return broken
    judge = judge_of(candidate.run)
    if not claim.requests:
        writer = candidate.run.model if candidate.run.repair.options.fixer else judge
        claim = claim.model_copy(update={"requests": choose_requests(candidate, claim.wish, writer)})
        candidate.store_claim(claim)
    cases = cases_for(candidate, claim.wish, claim.requests)
    if len(cases) < FIRST_LOOK:
        detail = f"The patch cannot be judged on only {plural(len(cases), 'request')}; the model wrote no more."
        return GateResult("inconclusive", "environment", detail, [])
    contest = _Contest(candidate, cases, judge, claim.wish)
    accepted, score = decide_better(contest.compare, len(cases))
    candidate.judged = contest.record(score)
    if not accepted and score.unjudged > score.wins + score.ties + score.losses:
        detail = f"The patch cannot be judged, since {plural(score.unjudged, 'request')} gave nothing to compare."
        return GateResult("inconclusive", "environment", f"{detail} {contest.last_error}".strip(), [])
    if not accepted:
        return GateResult("rejected", "no_gain", f"It is not judged better: {describe(candidate.judged)}.", [])
    harm = search_for_harm(candidate)
    detail = f"It is judged better: {describe(candidate.judged)}. {harm.detail}"
    if harm.verdict != "accepted":
        return replace(harm, detail=detail)
    return GateResult("accepted", "judged_better", detail, [])


def describe(judged: Judged) -> str:
    losses = "1 loss" if judged.losses == 1 else f"{judged.losses} losses"
    text = f"{plural(judged.wins, 'win')}, {plural(judged.ties, 'tie')} and {losses} ({describe_p(Fraction(judged.p))})"
    if judged.by_author:
        text += f", {judged.by_author} of them by your vote"
    if judged.token_ratio is not None:
        text += f"; tokens {judged.token_ratio - 1:+.0%}"
    return text


class _Contest:
    """Runs both versions on the requests, has the outputs judged, and keeps them for the review page."""

    def __init__(self, candidate: Candidate, cases: list[Case], model: Model, wish: str) -> None:
        repair = candidate.run.repair
        self.last_error = ""
        self._candidate = candidate
        self._cases = cases
        self._judge = PairJudge(model, candidate.old.subject.skill.description, wish, repair.folder / "judgements")
        self._votes = FeedbackStore(repair.state).read().votes
        self._pairs: list[Pair] = []
        self._trials: list[tuple[Trial, Trial]] = []

    def compare(self, numbers: range) -> list[Winner | None]:
        pairs = self._run(numbers)
        at_once = self._candidate.run.repair.options.parallelism or DEFAULT_PARALLELISM
        with activity(f"Judging {plural(len(pairs), 'pair')} of outputs"), ThreadPoolExecutor(at_once) as threads:
            waiting = [pair for pair in pairs if pair.judgement is None]
            futures = [threads.submit(copy_context().run, self._judge.judge, pair) for pair in waiting]
            try:
                for pair, future in zip(waiting, futures, strict=True):
                    pair.judgement = future.result()
            finally:
                threads.shutdown(wait=False, cancel_futures=True)
        self._pairs += pairs
        self._keep_sheet()
        winners = [pair.winner(self._votes) for pair in pairs]
        return winners + [None] * (len(numbers) - len(pairs))

    def record(self, score: Score) -> Judged:
        return Judged(
            wins=score.wins,
            ties=score.ties,
            losses=score.losses,
            p=float(score.p),
            token_ratio=token_ratio(self._trials),
            by_author=sum(pair.id in self._votes for pair in self._pairs),
        )

    def _run(self, numbers: range) -> list[Pair]:
        """Return a pair for each request that the old version answered."""
        candidate = self._candidate
        requests = []
        for number in numbers:
            requests += [self._request(candidate.old, number), self._request(candidate.new, number)]
        sides = ["old", "new"] * len(numbers)
        trials = draw_scored(candidate.run.history, requests, "compare", "Old against new, for the judge", sides)
        pairs = []
        for number, old, new in zip(numbers, trials[::2], trials[1::2], strict=True):
            if not old.measured:
                self.last_error = old.error
                continue
            pair = Pair.of(old, new, self._cases[number])
            if new.measured:
                self._trials.append((new, old))
            else:
                pair.judgement = Judgement(winner="old", reason="The new version gave no output.")
            pairs.append(pair)
        return pairs

    def _request(self, version: Version, number: int) -> TrialRequest:
        """Several engines take turns, since two runs of one request are not independent evidence."""
        requests = list(version.plan_for([self._cases[number]]).values())
        return requests[number % len(requests)]

    def _keep_sheet(self) -> None:
        candidate = self._candidate
        number = candidate.patch.number
        sheet = Sheet(
            skill=candidate.run.repair.name,
            pairs=self._pairs,
            old_label=f"without patch {number}",
            new_label=f"with patch {number}",
            diff=redact(unified_diff(candidate.old.files, candidate.new.files)),
        )
        sheet.save(sheet_file(candidate.run.repair, number))
