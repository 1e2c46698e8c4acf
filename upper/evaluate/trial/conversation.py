"""Take an engine through a case's turns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from pydantic import BaseModel

from upper.engines.protocol import Answer, Engine
from upper.evaluate.faults import Deadline, TrialFault
from upper.evaluate.grading.checks import Observed, failure_checks
from upper.evaluate.grading.text_checks import post_condition_checks
from upper.evaluate.trial.capture import captured, fill_in
from upper.evaluate.trial.simulator import SimulatedUser
from upper.results.trial import Check
from upper.suite.model import Case, Expect, Judge, Rule, RuleJudge, TextRule, ToolRule, Turn
from upper.system.events import warn


class LoadFailed(Exception):
    """The skill that the user asked for by name failed to load, so there is no reply to grade."""


class TurnResult(BaseModel):
    turn_number: int
    content: str
    source: Literal["fixed", "simulated"] = "fixed"
    response: str = ""
    status: Literal["completed", "failed", "skipped", "error"] = "error"
    reason: str | None = None
    stop_reason: str | None = None


@dataclass
class Conversation:
    """Filled in as it goes, so that a fault loses nothing of what came before."""

    case: Case
    answer: Answer = field(default_factory=Answer)
    """All calls as one, with the last one's reply."""
    turns: list[TurnResult] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    """Those of the post-conditions that decide the case, and those that a simulated user cut off."""
    sent: int = 0
    at_once: bool = False
    """Whether the engine got all turns in one call."""
    _values: dict[str, str] = field(default_factory=dict)

    @property
    def began_work(self) -> bool:
        acted = any(entry.role in ("assistant", "tool_call") for entry in self.answer.transcript)
        return acted or self.answer.usage.output_tokens > 0 or bool(self.answer.final_message)

    @property
    def broke_off(self) -> bool:
        return any(check.passed is False for check in self.checks)

    @property
    def why_broken_off(self) -> str:
        turn = next(turn for turn in self.turns if turn.reason and turn.status in ("failed", "skipped"))
        return f"turn {turn.turn_number}: {turn.reason}"

    @property
    def checks_nothing(self) -> bool:
        """Whether every check of the case needs single turns, which it did not get."""
        case = self.case
        if self.checks or case.expect != Expect() or case.should_trigger is not None:
            return False
        return (case.has_checks if self.at_once else bool(self._unreached_checks())) and all(
            isinstance(judge, RuleJudge) and not judge.success and all(map(self._is_unreached, judge.failure))
            for judge in case.judges
        )

    def _completed(self, number: int) -> bool:
        return number <= len(self.turns) and self.turns[number - 1].status == "completed"

    def _is_unreached(self, rule: Rule) -> bool:
        return isinstance(rule, TextRule | ToolRule) and rule.turn is not None and not self._completed(rule.turn)

    def _unreached_checks(self) -> list[Check]:
        """Those that nothing would fail, only because their turn was not completed."""
        checks = []
        for number, turn in enumerate(self.case.turns, 1):
            if turn.post_condition and turn.post_condition.on_fail == "fail" and not self._completed(number):
                checks += post_condition_checks(turn.post_condition, number, "")
        rules = (rule for judge in self.case.judges if isinstance(judge, RuleJudge) for rule in judge.failure)
        return checks + [
            item for rule in filter(self._is_unreached, rules) for item in failure_checks(rule, Observed())
        ]

    def hold(self, engine: Engine, user: SimulatedUser, deadline: Deadline) -> None:
        case = self.case
        if len(case.turns) > case.max_turns:
            raise TrialFault("setup", f"the case has {len(case.turns)} turns, but max_turns is {case.max_turns}")
        if not case.turns and not case.scenario:
            self._send(engine, case.inputs, deadline.left())
        elif not engine.can_resume:
            self._all_at_once(engine, deadline)
        elif case.turns:
            self._follow_script(engine, user, deadline)
        else:
            self._improvise(engine, user, deadline)

    def _all_at_once(self, engine: Engine, deadline: Deadline) -> None:
        case, self.at_once = self.case, True
        by_turn = any(turn.respond or turn.capture or turn.post_condition for turn in case.turns)
        if case.scenario or by_turn or any(map(_forbids_in_a_turn, case.judges)):
            warn(
                "This engine cannot resume a conversation, so it gets all turns at once, "
                "without post-conditions, rules about a turn, captures or a simulated user."
            )
        written = [turn.content for turn in case.turns if turn.content] if case.turns else case.inputs
        self._send(engine, written, deadline.left())

    def _follow_script(self, engine: Engine, user: SimulatedUser, deadline: Deadline) -> None:
        try:
            for turn in self.case.turns:
                message = fill_in(turn.content or turn.respond or "", self._values)
                if turn.respond and not (message := self._simulate(user, message)):
                    self._cut_off(turn)
                    break
                result = self._take_turn(engine, message, bool(turn.respond), deadline.left(turn.timeout_seconds))
                if not self._meets_condition(turn, result):
                    break
                self._values |= {capture.variable: captured(capture, result.response) for capture in turn.capture}
                result.status = "completed"
        finally:
            for number, turn in list(enumerate(self.case.turns, 1))[len(self.turns) :]:
                content = turn.content or turn.respond or ""
                self.turns.append(TurnResult(turn_number=number, content=content, status="skipped"))

    def _cut_off(self, turn: Turn) -> None:
        """The simulated user would not take this turn, so what the rest of the script checks is not met."""
        why = f"the simulated user stopped early: {self.turns[-1].stop_reason}"
        number, content = len(self.turns) + 1, turn.respond or ""
        self.turns.append(TurnResult(turn_number=number, content=content, status="skipped", reason=why))
        unmet = {"passed": False, "evidence": f"Its turn never came, since {why}"}
        self.checks += [item.model_copy(update=unmet) for item in self._unreached_checks()]

    def _improvise(self, engine: Engine, user: SimulatedUser, deadline: Deadline) -> None:
        message = self.case.prompt or ""
        while message:
            if len(self.turns) >= self.case.max_turns:
                raise TrialFault("turn_limit", f"the simulated user was not done after max_turns ({len(self.turns)})")
            self._take_turn(engine, message, bool(self.turns), deadline.left()).status = "completed"
            message = self._simulate(user)

    def _simulate(self, user: SimulatedUser, instruction: str = "") -> str:
        """Empty when the user is done."""
        move = user.next_move([(turn.content, turn.response) for turn in self.turns], instruction)
        if not move.stop or (instruction and move.message.strip()):
            return move.message
        if not self.turns:
            raise TrialFault("setup", "the simulated user stopped before the first turn")
        self.turns[-1].stop_reason = move.reason or "the simulated user was done"
        return ""

    def _take_turn(self, engine: Engine, message: str, simulated: bool, timeout: float | None) -> TurnResult:
        source: Literal["fixed", "simulated"] = "simulated" if simulated else "fixed"
        self.turns.append(result := TurnResult(turn_number=len(self.turns) + 1, content=message, source=source))
        try:
            self._send(engine, [message], timeout)
        finally:
            result.response, result.reason = self.answer.final_message, self.answer.error or None
        return result

    def _meets_condition(self, turn: Turn, result: TurnResult) -> bool:
        if not turn.post_condition:
            return True
        checks = post_condition_checks(turn.post_condition, result.turn_number, result.response)
        if turn.post_condition.on_fail == "fail":
            self.checks += checks
        if failed := [check for check in checks if not check.passed]:
            result.status = "failed"
            result.reason = "post_condition failed: " + " ".join(check.evidence for check in failed)
        return not failed

    def _send(self, engine: Engine, messages: Sequence[str], timeout: float | None) -> None:
        new = engine.send(messages, timeout)
        if len(messages) == 1:
            new.transcript = [entry.model_copy(update={"turn": self.sent + 1}) for entry in new.transcript]
        said = [entry.content for entry in new.transcript if entry.role == "assistant"]
        new.final_message = (said[-1] if said else "") or new.final_message
        self.answer = _joined(self.answer, new, self.sent + 1) if self.sent else new
        self.sent += len(messages)
        if new.fault:
            raise TrialFault(new.fault, new.error or f"the engine failed ({new.fault})")
        if new.stopped_at_load:
            raise LoadFailed(" ".join(new.load_errors.values()))


def _about_a_turn(rule: Rule) -> bool:
    return isinstance(rule, TextRule | ToolRule) and rule.turn is not None


def _forbids_in_a_turn(judge: Judge) -> bool:
    return isinstance(judge, RuleJudge) and any(map(_about_a_turn, judge.failure))


def _joined(old: Answer, new: Answer, turn: int) -> Answer:
    known = [names for names in (old.loaded_skills, new.loaded_skills) if names is not None]
    files = {f"turn-{turn}/{name}" if name in old.files else name: data for name, data in new.files.items()}
    return replace(
        new,
        transcript=old.transcript + new.transcript,
        usage=old.usage + new.usage,
        loaded_skills=list(dict.fromkeys(name for names in known for name in names)) if known else None,
        load_errors=old.load_errors | new.load_errors,
        denials=old.denials + new.denials,
        stderr="\n".join(filter(None, (old.stderr, new.stderr))),
        model=new.model or old.model,
        version=new.version or old.version,
        files={**old.files, **files},
        workspace_diff=new.workspace_diff or old.workspace_diff,
    )
