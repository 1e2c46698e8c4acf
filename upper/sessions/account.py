"""Write an episode down as a bug report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from upper.sessions.episodes import Episode
from upper.sessions.events import Step
from upper.sessions.signals import describe, went_wrong
from upper.sessions.turns import Turn
from upper.system.prompts import render
from upper.system.text import clip

_STEPS_SHOWN = 12
_LONGEST_MESSAGE = 6000
_LONGEST_OUTPUT = 2000
_LONGEST_ASIDE = 600


@dataclass
class _ShownStep:
    action: str
    outcome: str
    output: str


def account_of(episode: Episode, script_runs: Sequence[Step], files: Sequence[str], scrub: Callable[[str], str]) -> str:
    """Each text is scrubbed before it is cut, since half a secret would not be recognised."""

    def shown(text: str, limit: int) -> str:
        return clip(scrub(text), limit).strip()

    def shown_turn(turn: Turn) -> dict[str, object]:
        steps = []
        for step in _telling_steps(turn, script_runs):
            outcome = "failed" if went_wrong(step) else step.outcome
            # What other steps printed is the user's own business.
            output = shown(step.output, _LONGEST_OUTPUT) if outcome == "failed" or step in script_runs else ""
            steps.append(_ShownStep(shown(describe(step), _LONGEST_ASIDE), outcome, output))
        return {
            "request": shown(turn.request, _LONGEST_MESSAGE),
            "steps": steps,
            "reply": shown(turn.reply, _LONGEST_OUTPUT),
            "interrupted": turn.interrupted,
        }

    earlier = [(shown(turn.request, _LONGEST_ASIDE), shown(turn.reply, _LONGEST_ASIDE)) for turn in episode.earlier]
    return render(
        "sessions/account",
        loaded=episode.loaded_in_time,
        earlier=earlier,
        turns=[shown_turn(turn) for turn in episode.turns],
        next_message=shown(episode.next_message or "", _LONGEST_ASIDE),
        files=files,
    )


def _telling_steps(turn: Turn, script_runs: Sequence[Step]) -> list[Step]:
    """In their order. Where there are too many, the skill's scripts and what went wrong are kept first."""
    ranked = sorted(turn.steps, key=lambda step: (step in script_runs) + 2 * (step.outcome != "done"), reverse=True)
    kept = {id(step) for step in ranked[:_STEPS_SHOWN]}
    return [step for step in turn.steps if id(step) in kept]
