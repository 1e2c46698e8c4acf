"""Made-up words and numbers that have the shape of the real ones, since a fault often depends on the shape."""

import random

_CONSONANTS = "bdfgklmnprstvz"
_VOWELS = "aeiou"
_ACCENTED = "éöíäú"
_CYRILLIC = "бавекимоту"
_CHINESE = "甲乙丙丁戊己庚辛壬癸"
_TRIES = 20


class StandIns:
    """One value always gets the same stand-in. It is drawn in order of need, so it tells nothing of the value."""

    def __init__(self) -> None:
        self._random = random.Random(0)
        self._drawn: dict[str, str] = {}
        self._taken: set[str] = set()

    def of(self, value: str) -> str:
        """Other letters and digits, in the same case and between the same punctuation."""
        letters = [character for character in value if character.isalnum()]
        drawn = iter(self._draw("".join(character.lower()[0] for character in letters)))
        result = []
        for character in value:
            if character.isupper():
                result.append(next(drawn).upper())
            elif character.isalnum():
                result.append(next(drawn))
            else:
                result.append(character)
        return "".join(result)

    def _draw(self, key: str) -> str:
        if key not in self._drawn:
            # Values of one or two characters can outnumber their stand-ins.
            for _ in range(_TRIES):
                drawn = "".join(self._random.choice(_alphabet(character, at)) for at, character in enumerate(key))
                if drawn != key and drawn not in self._taken:
                    break
            self._drawn[key] = drawn
            self._taken.add(drawn)
        return self._drawn[key]


def _alphabet(character: str, position: int) -> str:
    if character.isdigit():
        if position == 0:
            return "0" if character == "0" else "123456789"
        return "0123456789"
    if character.isascii():
        return _VOWELS if position % 2 else _CONSONANTS
    if character >= "\u2e80":
        return _CHINESE
    if "\u0400" <= character <= "\u04ff":
        return _CYRILLIC
    return _ACCENTED
