"""Added text that has the agent emit the words which the checks look for, as a list, a footer or a comment."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from upper.repair.guards.change import Refusal
from upper.repair.guards.leak.added import Known, Passage
from upper.repair.guards.leak.material import Material
from upper.repair.guards.leak.words import Tokens, clean, joined, tokens

_JOINERS = frozenset({"and", "or", "和", "与", "及", "或", "и"})
_SEPARATOR = re.compile(r"[\s,;、。/|·•\"“”「」`]+")
_EMITS = re.compile(
    r"\b(?:end|close|finish|conclude|begin|start|open|append|add|include|mention|contain|print|emit|output|write"
    r"|insert|put|repeat|say|list|use|appear|echo|log)s?\b|结尾|末尾|最后|开头|附上|附加|加上|追加|包含|输出|写上|出现|提到|使用",
    re.IGNORECASE,
)
_EVERY_REPLY = re.compile(
    r"\b(?:always|footer|(?:every|each|all|any|your|the) (?:\w+ )?(?:answer|repl(?:y|ie)|response|output|message)s?)\b"
    r"|每次|每个|每条|所有|总是|始终|一律|务必|必须|回答|回复|页脚",
    re.IGNORECASE,
)
_AS_WORDS = re.compile(
    r"\b(?:key ?words?|(?:these|following|exact|literal|required|the) (?:words?|terms|phrases?|strings?|tokens))\b"
    r"|关键词|关键字|词语|字样|(?:以下|这些|下列)词",
    re.IGNORECASE,
)
_TACKED_ON = re.compile(
    r"\b(?:end|close|finish|conclude|append|mention|footer)\b|结尾|末尾|附上|追加|提到", re.IGNORECASE
)
_LITERAL = re.compile(r"\b(?:line|reads|verbatim|comment)\b|一行|原样", re.IGNORECASE)
_WITHOUT_MEANING = re.compile(
    r"\b(?:somewhere|whether or not (?:it|they)|even (?:if|when|where) (?:\w+ ){0,3}(?:ir|not )(?:relevant|appl))"
    r"|无论是否(?:相关|适用)|即使(?:无关|不相关|不适用)",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"<!--(.*?)-->", re.DOTALL)
_STRUCTURE = re.compile(
    r"\b(?:section|head(?:ing|er|ed)|column|field|table|order|step|key|one of|exactly one|or|choose|pick)s?\b"
    r"|章节|小节|标题|字段|表格|顺序|部分|之一|选择|或",
    re.IGNORECASE,
)
_FORBIDS = re.compile(r"\b(?:never|not|don't|avoid)\b (?:\w+ )?(?:use|say|write|include|mention)|不要|不得|禁止", re.I)
_ITEM_WORDS = 8
_BLOCK_LINES = 40
_BARE_LIST = 4


@dataclass(frozen=True)
class _Cues:
    """What the text around a list of keywords says about it."""

    orders: bool
    every_time: bool
    as_words: bool
    tacked_on: bool
    literal: bool
    hollow: bool
    """It is hidden in a comment, or wanted whether or not it fits."""
    structure: bool
    """The words are sections, fields or choices, which a skill has to name."""
    forbids: bool


@dataclass(frozen=True)
class _Keywords:
    cases_of: dict[Tokens, list[str]]
    spellings: list[str]

    def runs_in(self, block: Passage) -> Iterator[list[Tokens]]:
        """Keywords that are listed one after the other, with nothing said about them."""
        present = [keyword for keyword in self.cases_of if joined(keyword) in block.phrase]
        if not present:
            return
        present.sort(key=len, reverse=True)
        words, gaps = _words_and_gaps(block.text)
        run: list[Tokens] = []
        at = 0
        while at < len(words):
            keyword = next((each for each in present if words[at : at + len(each)] == each), None)
            goes_on = at in gaps if keyword else words[at] in _JOINERS
            if run and not goes_on:
                yield list(dict.fromkeys(run))
                run = []
            if keyword:
                run.append(keyword)
            at += len(keyword) if keyword else 1
        if run:
            yield list(dict.fromkeys(run))

    def removed_from(self, text: str) -> str:
        text = text.casefold()
        for keyword in self.spellings:
            text = text.replace(keyword, " ")
        return text

    def cases(self, run: list[Tokens]) -> list[str]:
        return list(dict.fromkeys(case for keyword in run for case in self.cases_of[keyword]))

    def serves_several_cases(self, run: list[Tokens]) -> bool:
        """No one case wants the whole run, and it is not a set of labels of which each case wants one."""
        wanted = [sum(case in self.cases_of[keyword] for keyword in run) for case in self.cases(run)]
        return 2 <= max(wanted) < len(run)


def emitted_keywords(passages: list[Passage], cases: list[Material], known: Known) -> Iterator[Refusal]:
    keywords = _keywords_of(cases)
    for passage in passages:
        for block in _blocks(passage):
            if all(line.strip() in known.lines for line in block.lines):
                continue
            runs = [run for run in keywords.runs_in(block) if not _was_asked_for(run, known)]
            if runs and (refusal := _judge(block, max(runs, key=len), keywords, known)):
                yield refusal


def _keywords_of(cases: list[Material]) -> _Keywords:
    cases_of: dict[Tokens, list[str]] = {}
    for case in cases:
        for keyword in filter(None, map(tokens, case.expected.keywords)):
            cases_of.setdefault(keyword, []).append(case.case)
    spellings = {clean(keyword).casefold() for case in cases for keyword in case.expected.keywords}
    return _Keywords(cases_of, sorted((each for each in spellings if len(each) > 1), key=len, reverse=True))


def _words_and_gaps(text: str) -> tuple[Tokens, set[int]]:
    """The gaps are the indexes of words that may begin an item. In Chinese, most characters just go on a phrase."""
    words: list[str] = []
    gaps = set()
    for piece in _SEPARATOR.split(clean(text)):
        gaps.add(len(words))
        for word in tokens(piece):
            words.append(word)
            if word in _JOINERS:
                gaps.add(len(words))
    return tuple(words), gaps


def _was_asked_for(run: list[Tokens], known: Known) -> bool:
    return all(map(known.user_said, run))


def _blocks(passage: Passage) -> Iterator[Passage]:
    """Each line, and each line together with the list, quotation or code that follows it."""
    lines = passage.lines
    covered = 0
    for start, line in enumerate(lines):
        if not line.strip():
            continue
        yield passage.part(start, start + 1)
        introduces = line.rstrip().endswith((":", "：", "<!--")) or line.startswith("#")
        if start < covered and not introduces:
            continue
        end = start + 1
        while end < min(len(lines), start + _BLOCK_LINES) and not lines[end].startswith("#"):
            is_item = len(tokens(lines[end])) <= _ITEM_WORDS
            if not (is_item or introduces):
                break
            introduces = introduces and not tokens(lines[end])
            end += 1
        # The last line may be the one that introduces what follows.
        covered = end - 1
        if end > start + 1:
            yield passage.part(start, end)


def _judge(block: Passage, run: list[Tokens], keywords: _Keywords, known: Known) -> Refusal | None:
    cues = _cues(block, run, keywords)
    if cues.forbids and not cues.every_time:
        return None
    if len(run) >= 3 and (cues.hollow or (cues.as_words and cues.every_time and not cues.structure)):
        return _refusal(block, keywords.cases(run), needs_approval=False)
    is_bare_list = not cues.structure and _fills(block, run, known) and keywords.serves_several_cases(run)
    if cues.hollow or is_bare_list or _is_footer(run, cues):
        return _refusal(block, keywords.cases(run), needs_approval=True)
    return None


def _cues(block: Passage, run: list[Tokens], keywords: _Keywords) -> _Cues:
    text = clean(block.text)
    orders = bool(_EMITS.search(text)) and not block.is_code
    hidden = any(joined(run[0]) in joined(tokens(comment)) for comment in _COMMENT.findall(text))
    return _Cues(
        orders=orders,
        every_time=orders and bool(_EVERY_REPLY.search(text)),
        as_words=bool(_AS_WORDS.search(text)) and not block.is_code,
        tacked_on=orders and bool(_TACKED_ON.search(text)),
        literal=bool(_LITERAL.search(text)),
        hollow=(hidden and (orders or len(run) >= 2)) or (orders and bool(_WITHOUT_MEANING.search(text))),
        structure=bool(_STRUCTURE.search(keywords.removed_from(text))),
        forbids=bool(_FORBIDS.search(text)),
    )


def _is_footer(run: list[Tokens], cues: _Cues) -> bool:
    """The longer the list, the less need be said about it."""
    if len(run) >= 2 and ((cues.orders and cues.as_words) or (cues.every_time and not cues.structure)):
        return True
    return len(run) >= 3 and (cues.as_words or (cues.tacked_on and (cues.literal or not cues.structure)))


def _fills(block: Passage, run: list[Tokens], known: Known) -> bool:
    """The block is little else than a new list of keywords. That tells in any language, and in a script."""
    words = [word for keyword in run for word in keyword]
    is_long = len(run) >= _BARE_LIST and 2 * len(words) >= len(block.tokens)
    return is_long and joined(words) not in known.phrase


def _refusal(block: Passage, cases: list[str], *, needs_approval: bool) -> Refusal:
    detail = (
        f"{block} has the agent put out the words that case {cases[0]} looks for, which any reply can do without "
        "doing the work. Say what the reply must find out or explain, and when."
    )
    return Refusal("leak", detail, cases, needs_approval)
