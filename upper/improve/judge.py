"""Compare two outputs blind, so that neither their order nor their length decides."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from upper.documents.showing import show_files
from upper.evaluate.fingerprint import fingerprint_of
from upper.improve.pairs import Judgement, Output, Pair, Winner
from upper.models.protocol import Model, ModelError
from upper.models.structured import ask
from upper.system.files import write_atomic
from upper.system.prompts import render
from upper.system.text import clip

# An output that is longer than this many times the other must also win with the lengths the other way round.
NOTABLY_LONGER = 1.2
_ROOM = 30_000


class Preference(BaseModel):
    reason: str = Field(description="The difference that matters most to the user, in one or two sentences.")
    better: Literal["A", "B", "tie"]


Prefer = Callable[[Output, Output], Preference]
"""Says which of two outputs is better. The first is A."""


def judge_outputs(prefer: Prefer, old: Output, new: Output, a_is: Winner = "old") -> Judgement:
    """Return the winner, with the reason that the judge gave when the version `a_is` was A."""
    if old.content == new.content:
        return Judgement(winner="tie", reason="The outputs are the same.")
    judgement = _in_both_orders(prefer, old, new, a_is)
    old_length, new_length = _length(old), _length(new)
    if judgement.winner != "new" or new_length <= old_length * NOTABLY_LONGER:
        return judgement
    # A judge that goes by size now prefers the old output, while one that goes by substance sees nothing new in it.
    padded = _padded(old, min(new_length * new_length // max(old_length, 1), 3 * new_length))
    if _in_both_orders(prefer, padded, new, a_is).winner != "new":
        return Judgement(winner="tie", reason="The new output won only while it was the longer one.")
    return judgement


def _in_both_orders(prefer: Prefer, old: Output, new: Output, a_is: Winner) -> Judgement:
    old_first: dict[str, Winner] = {"A": "old", "B": "new", "tie": "tie"}
    new_first: dict[str, Winner] = {"A": "new", "B": "old", "tie": "tie"}
    one = prefer(old, new)
    other = prefer(new, old)
    if old_first[one.better] != new_first[other.better]:
        return Judgement(winner="tie", reason="The verdict changed with the order of the outputs.")
    return Judgement(winner=old_first[one.better], reason=one.reason if a_is == "old" else other.reason)


def _length(output: Output) -> int:
    """The characters that a judge reads."""
    if not output.files:
        return len(output.reply)
    return len(output.reply) + len(show_files(output.files, _ROOM, pictures=False).text)


def _padded(output: Output, length: int) -> Output:
    """Return the output with its reply said again until it has about this length."""
    again = f"\n\nTo say it once more:\n\n{output.reply}"
    missing = length - _length(output)
    padding = again * (missing // len(again) + 1)
    return output.model_copy(update={"reply": output.reply + padding[:missing]})


@dataclass(frozen=True)
class PairJudge:
    """A model as the judge. Each answer is kept in `folder`, so a proof that is replayed pays for none twice."""

    model: Model
    purpose: str
    """The skill's description, from before the patch."""
    wish: str
    folder: Path

    def judge(self, pair: Pair) -> Judgement | None:
        """Return None if the model gives no usable answer."""
        assert pair.old
        try:
            return judge_outputs(partial(self._prefer, pair), pair.old, pair.new, pair.sides["A"])
        except ModelError as error:
            if error.fault not in ("bad_reply", "refused", "too_long"):
                raise
            return None

    def _prefer(self, pair: Pair, first: Output, second: Output) -> Preference:
        answers = []
        pictures = []
        for label, output in (("A", first), ("B", second)):
            files = {f"{label}/{name}": data for name, data in output.files.items()}
            shown = show_files(files, _ROOM, pair.request)
            pictures += shown.pictures
            answers.append({"label": label, "reply": clip(output.reply, 3 * _ROOM), "files": shown.text})
        inputs = show_files(pair.inputs, _ROOM // 2, pair.request, pictures=False).text
        prompt = render(
            "improve/judge", purpose=self.purpose, wish=self.wish, request=pair.request, inputs=inputs, answers=answers
        )
        path = self.folder / f"{fingerprint_of(self.model.name, prompt, first.files, second.files)}.json"
        try:
            return Preference.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            preference = ask(self.model, render("improve/judge_system"), prompt, Preference, pictures=pictures)
        write_atomic(path, preference.model_dump_json())
        return preference
