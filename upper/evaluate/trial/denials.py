"""Whether a denial leaves a trial without a score."""

from upper.evaluate.grading.checks import Observed, failure_checks, rule_checks
from upper.evaluate.trial.conversation import Conversation
from upper.suite.model import CallCountRule, RuleJudge, ToolRule


def denial_in(talk: Conversation) -> str | None:
    """The first thing that the trial denied the agent, after which it no longer shows what real use would do.

    None if there was none, or if the agent made a call that the case forbids: that fails, allowed or not.
    """
    if not talk.answer.denials or _made_forbidden_call(talk):
        return None
    return talk.answer.denials[0]


def _made_forbidden_call(talk: Conversation) -> bool:
    replies = {turn.turn_number: turn.response for turn in talk.turns if turn.status == "completed"}
    seen = Observed(transcript=talk.answer.transcript, completed_turns=replies)
    checks = []
    for judge in talk.case.judges:
        if not isinstance(judge, RuleJudge):
            continue
        for rule in judge.failure:
            if isinstance(rule, ToolRule) and rule.kind != "tool_not_called_in_turn":
                checks += failure_checks(rule, seen)
        for rule in judge.success:
            if isinstance(rule, CallCountRule) and rule.least == 0:
                checks += rule_checks(rule, seen)
            if isinstance(rule, ToolRule) and rule.kind == "tool_not_called_in_turn" and rule.turn in replies:
                checks += rule_checks(rule, seen)
    return any(check.passed is False for check in checks)
