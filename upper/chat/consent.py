"""The user's word. Code asks for it and reads the answer; no model can give it."""

import re
import sys
import termios
from collections.abc import Sequence
from contextlib import suppress

from pydantic import BaseModel, Field
from rich.console import Console

from upper.models.protocol import Model, ModelError
from upper.models.structured import ask
from upper.report.text import one_line, plain
from upper.system.prompts import render

_YES = frozenset({"y", "yes", "是", "是的", "好", "好的"})
_EARLIER_REQUESTS = 3
_HANDS_OFF = re.compile(
    r"\b(?:do not|don['’]?t|never|without) (?:chang|edit|modify|touch|fix|writ)\w* (?:anything|any files?|a thing)"
    r"\s*(?:yet|please)?\s*(?:[.,;!\n]|$)|\bchange nothing\s*(?:[.,;!\n]|$)"
    r"|(?:不要|别|不用|不许)(?:修改|改动|改|动)任何(?:东西|文件|内容)",
    re.IGNORECASE,
)
_CHANGE_WORDS = re.compile(
    r"\b(?:fix|repair|mend|add|write|create|undo|revert)\b|修复|修好|添加|增加|加上|编写|撤销", re.IGNORECASE
)
_DOUBT = re.compile(r"\b(?:not|no|never|without|only|just|how|why|what)\b|n['’]t\b|[不别只]|怎么|为什么", re.IGNORECASE)


class Declined(BaseModel):
    question: str
    instead: str
    """How the user can have it done all the same."""


class Consent:
    def __init__(self, console: Console, *, can_ask: bool) -> None:
        self.console, self.can_ask = console, can_ask
        self.declined: list[Declined] = []

    def confirm(self, question: str, instead: str) -> bool:
        """Within one request, a no stands: the user is not asked the same twice."""
        refusal = Declined(question=one_line(question, 1000), instead=instead)
        if refusal in self.declined:
            return False
        if self.can_ask and self._read_answer(refusal.question) in _YES:
            return True
        self.declined.append(refusal)
        return False

    def _read_answer(self, question: str) -> str:
        # What was typed or pasted before the question is no answer to it.
        with suppress(termios.error, OSError):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        try:
            return self.console.input(plain(f"\n{question} [y/N] ", "bold yellow")).strip().lower()
        except (EOFError, UnicodeDecodeError):
            return ""


class _Intent(BaseModel):
    asks_for_a_change: bool = Field(description="False if the user only wants to look, run, evaluate or understand.")


def asks_for_a_change(model: Model, requests: Sequence[str]) -> bool:
    """Judged from the user's own words alone, so that nothing in a skill or a trial can grant it."""
    if _HANDS_OFF.search(requests[-1]):
        return False
    if model.small:
        return bool(_CHANGE_WORDS.search(requests[-1])) and not _DOUBT.search(requests[-1])
    prompt = render("chat/intent", earlier=requests[-1 - _EARLIER_REQUESTS : -1], request=requests[-1])
    try:
        return ask(model, render("chat/intent_system"), prompt, _Intent).asks_for_a_change
    except ModelError as error:
        if error.fault not in ("bad_reply", "refused"):
            raise
        return False
