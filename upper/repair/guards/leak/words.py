"""Text as comparable tokens: words, numbers, and single characters for scripts that have no spaces."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

Tokens = tuple[str, ...]
_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W_{_UNSPACED}]"
_TOKEN = re.compile(rf"[{_UNSPACED}]|(?:\d{{4}}-\d\d-\d\d|\d+(?:\.\d+)+)(?!{_LETTER})|{_LETTER}+")
_THOUSANDS = re.compile(r"(?<![\d.,])\d{1,3}(?:,\d{3})+(?![\d])(?!,\d)")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
_NUMBER = re.compile(r"\d[\d.-]*")
_FAMILIAR = re.compile(
    r"(?:19|20)\d\d|20[0-6]|30[1-8]|4[0-2]\d|50[0-4]|443|255|256|512|1024|2048|4096|8080|8601|365|360|3600|86400"
    r"|(?:sha|base|utf|iso|rfc|u?int|float|aes|es|python|x|arm|amd|win|md|pep)\d+|\d+[a-z]{1,4}|[a-z]\d+[a-z]"
)
_CHARACTER_WEIGHT = 0.6
FILLER = frozenset(
    """a about after all also an and any are as ask at be been but by can could do does for from get give has have
    help how i if in into is it its just make me my need no not of on one only or our please s should so t than that the
    their them then there these they this to up us use user want was we what when where which who why will with would
    write you your 的 了 是 在 我 你 他 它 们 和 与 或 就 都 也 要 把 被 给 请 帮 个 一 这 那 有 不 吗 呢 吧 么 什
    怎 时 为 到 用 户 问 如 果 当 若 里""".split()  # noqa: SIM905
)


def clean(text: str) -> str:
    """Undo what changes how a text is written but not what it says."""
    text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", text)
    text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
    return _THOUSANDS.sub(lambda found: found[0].replace(",", ""), text)


@lru_cache(maxsize=64)  # Many cases may share one large fixture.
def tokens(text: str) -> Tokens:
    return tuple(_normal(token) for token in _TOKEN.findall(clean(text).casefold()))


def spelling(text: str) -> str:
    """Like `joined(tokens(text))`, but with each word's ending kept."""
    return joined(_TOKEN.findall(clean(text).casefold()))


def _normal(token: str) -> str:
    if token[0].isdigit():
        return token.rstrip("0").rstrip(".") if token.count(".") == 1 else token
    if token in FILLER or len(token) < 4:
        return token
    stem = re.sub(r"(?<=\w{3})(?:ing|ed|es|(?<!s)s|e)$", "", token)
    return stem[:-1] if len(stem) > 3 and stem[-1] == stem[-2] and stem.isalpha() else stem


def is_unspaced(token: str) -> bool:
    return len(token) == 1 and "\u3040" <= token <= "\ud7af"


def weight(parts: Iterable[str]) -> float:
    """About the number of words."""
    return sum(_CHARACTER_WEIGHT if is_unspaced(token) else 1 for token in parts)


def shingles(parts: Sequence[str], size: int = 3) -> list[Tokens]:
    return list(zip(*(parts[offset:] for offset in range(size)), strict=False))


@lru_cache(maxsize=64)
def shingle_set(parts: Tokens) -> frozenset[Tokens]:
    return frozenset(shingles(parts))


@lru_cache(maxsize=64)
def terms(parts: Tokens) -> frozenset[str]:
    """The words that carry meaning. Where there are no spaces, each pair of characters stands for a word."""
    pairs = (pair for pair in shingles(parts, 2) if all(is_unspaced(c) and c not in FILLER for c in pair))
    words = frozenset(token for token in parts if token not in FILLER and not is_unspaced(token))
    return words.union(map("".join, pairs))


def term_weight(found: Iterable[str]) -> float:
    """Pairs overlap, so their characters are counted rather than the pairs."""
    found = set(found)
    characters = {character for term in found for character in term if is_unspaced(character)}
    return len(characters) / 2 + sum(not is_unspaced(term[0]) for term in found)


def is_number(token: str) -> bool:
    return bool(_NUMBER.fullmatch(token))


@lru_cache(maxsize=2**16)
def is_distinctive(token: str) -> bool:
    """An amount, date or identifier that two texts would hardly share by chance."""
    digits = re.sub(r"\D", "", token)
    if _FAMILIAR.fullmatch(token):
        return False
    if is_number(token):
        return len(digits.strip("0")) >= 3 or (len(digits.lstrip("0")) >= 4 and len(digits.strip("0")) >= 2)
    return len(digits) >= 2 and len(token) >= 5


def joined(parts: Iterable[str]) -> str:
    """A form in which `in` finds a phrase by whole tokens."""
    return f" {' '.join(parts)} "
