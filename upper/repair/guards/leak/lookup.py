"""Whether a statement ties a case's input to one of its answers.

The more a statement looks like a lookup, the less of the input it needs to name.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from upper.repair.guards.leak.added import Known, Passage
from upper.repair.guards.leak.material import Answer, Material
from upper.repair.guards.leak.words import Tokens, clean, is_distinctive, is_number, joined, term_weight, terms, tokens

_CONDITION = re.compile(
    r"(?i)\b(?:if|when|whenever|for|given|asked|elif|case)\b|如果|若|当|遇到|对于|凡是|问|时|[-=]>|→"
)
_DICTATES = re.compile(
    r"(?i)(?:\b(?:answer|reply|respond|say|(?:just|simply) (?:output|print|return|write)"
    r"|(?:output|print|return|write) (?:exactly|only|just))\b(?! that\b)|回答|回复|答案|直接输出|就说)(?=(.{0,80}))"
)
_EXAMPLE = re.compile(
    r"(?i)\b(?:input|user|q|question|request)\W{0,3}:.*\b(?:output|assistant|a|answer|reply)\W{0,3}:|输入:.*输出:"
)
_QUOTED = re.compile(r"""["“「]([^"”」\n]*)["”」]|(?<!\w)'([^'\n]*)'|`([^`\n]*)`""")
_CELL_BORDER = re.compile(r"[-=]>|[→|=\t\n]")
_CODE_BORDER = re.compile(r"""[-=]>|[|=:,"'\t\n]|\breturn\b""")


@dataclass(frozen=True)
class Mention:
    """A statement that holds an answer of a case."""

    statement: Passage
    case: Material
    answer: Answer
    known: Known

    @cached_property
    def text(self) -> str:
        return clean(self.statement.text)

    @cached_property
    def is_result(self) -> bool:
        """The answer is an amount or identifier that neither the input nor the skill holds."""
        fresh = set(self.answer.tokens) - self.case.input_terms - self.known.terms
        return any(map(is_distinctive, fresh))

    @property
    def may_be_computed(self) -> bool:
        """The answer is a figure that the case may work out from its own figures or files."""
        has_data = self.case.has_files or any(map(is_number, self.case.input_terms))
        is_figure = any(is_number(token) and is_distinctive(token) for token in self.answer.tokens)
        return self.is_result and is_figure and has_data

    @cached_property
    def _telling(self) -> frozenset[str]:
        """The terms that would give the case away."""
        return self.case.own_terms - self.known.terms - terms(self.answer.tokens)

    @cached_property
    def _echoed(self) -> frozenset[str]:
        return self._telling & self.statement.terms

    @cached_property
    def _names(self) -> frozenset[str]:
        return self._echoed & self.case.names

    @cached_property
    def _values(self) -> set[str]:
        return (self.case.values & self.statement.terms) - self.known.terms - terms(self.answer.tokens)

    @property
    def _echoes_most(self) -> bool:
        return term_weight(self._echoed) >= max(term_weight(self._telling) / 2, 1)

    @cached_property
    def _is_conditional(self) -> bool:
        return bool(_CONDITION.search(self.text))

    def is_tie(self) -> bool:
        if self._values and (self._is_conditional or any(map(is_number, self.answer.tokens))):
            return True
        if self.is_result and self._gives_result():
            return True
        if not self.answer.one_of_many and (self._dictates() or self._quotes_input()):
            return True
        if terms(self.answer.tokens) <= self.case.input_terms and not self._values:
            return False  # The case only wants a word of its own input repeated.
        paraphrases = self._echoes_most and term_weight(self._echoed) >= 4
        branches = self.statement.is_code and bool(self._names)
        return (self._is_conditional and (paraphrases or branches)) or self._is_table_row()

    def _gives_result(self) -> bool:
        numbers = [term for term in self._echoed if is_number(term) and (len(term) > 1 or self._echoes_most)]
        # An amount that follows from the amounts of the input has no place in a skill, with or without them.
        is_amount = any(is_number(token) and token.count(".") == 1 for token in self.answer.tokens)
        computed = is_amount and sum(map(is_number, self.case.input_terms)) >= 3
        if self.known.user_said(self.answer.tokens):
            computed = False  # It may be a rate that the user gave, so they are asked.
        return bool(self._values or self._names or numbers or computed)

    def _dictates(self) -> bool:
        """`If asked about X, reply Y`, or X and Y as an example's input and output."""
        line = self.text.replace("\n", " ")
        reach = len(self.answer.tokens) + 3
        told = any(joined(self.answer.tokens) in joined(tokens(rest)[:reach]) for rest in _DICTATES.findall(line))
        if not ((told and (self._is_conditional or line.startswith("#"))) or _EXAMPLE.search(line)):
            return False
        words = term_weight(self._echoed)
        most = self._echoes_most and (words >= 2 or any(map(is_number, self._echoed)))
        return bool(self._values or self._names or words >= 3 or most)

    def _quotes_input(self) -> bool:
        """A condition on the very words of the input."""
        quoted = [tokens("".join(found)) for found in _QUOTED.findall(self.text)] if self._is_conditional else []
        prompts = [source.tokens for source in self.case.sources if source.kind == "prompt"]
        return any(
            any(joined(quote) in joined(prompt) for prompt in prompts)
            and (term_weight(terms(quote) & self._echoed) >= 2 or (quote in prompts and bool(self._echoed)))
            for quote in quoted
        )

    def _is_table_row(self) -> bool:
        """A row, dictionary entry or branch in which one part is just the answer and another is all input."""
        border = _CODE_BORDER if self.statement.is_code else _CELL_BORDER
        parts = [tokens(part) for part in border.split(self.text)]
        return self.answer.tokens in parts and any(self._is_key(part) for part in parts if part != self.answer.tokens)

    def _is_key(self, part: Tokens) -> bool:
        key = terms(part)
        # In prose, a short key is usually a category, such as an audience and the style that suits it.
        enough = min(2 if self.statement.is_code else 4, max(term_weight(self._telling) / 2, 2))
        telling = bool(key & (self._values | self._names)) or term_weight(key & self._echoed) >= enough
        return telling and key - self.case.names <= self.case.input_terms
