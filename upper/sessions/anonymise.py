"""Mask secrets and replace personal details, alike in every text and file of one conversation."""

import re
from collections.abc import Iterable

from upper.sessions import personal
from upper.sessions.secrets import mask_secrets, secrets_in
from upper.sessions.stand_ins import StandIns
from upper.system.secrets import known_secrets
from upper.system.text import decode

_RESERVED_DOMAIN = re.compile(r"(?:.*\.)?(?:example(?:\.(?:com|org|net))?|test|invalid)", re.IGNORECASE)
_ANY_NUMBER = r"(?<![A-Za-z0-9])(?:{})(?![A-Za-z0-9])"
_CHINESE = re.compile(r"[\u4e00-\u9fff]")
_NOT_TEXT = (b"%PDF", b"PK\x03\x04", b"{\\rtf")


class Anonymiser:
    """Learns the details from all the texts first, so that a name found in a file also goes from the request."""

    def __init__(self, texts: Iterable[str], *, people: Iterable[str] = (), public: str = "") -> None:
        """`people` are names known to be personal. What stands in `public`, the skill's own text, stays."""
        self._stand_ins = StandIns()
        self._domains: dict[str, str] = {}
        self._public = public
        self._secrets = known_secrets()
        self._numbers: dict[str, str] = {}
        names = set(personal.WORD.findall(" ".join(people)))
        for text in texts:
            self._secrets += secrets_in(text)
            names.update(personal.names_in(text))
            self._learn_numbers(text)
        self._names = {name.lower() for name in names} - set(personal.WORD.findall(public.lower()))
        self._number_pattern = _any_of(self._numbers, _ANY_NUMBER)
        # Chinese puts no spaces around a name.
        self._chinese_names = _any_of(filter(_CHINESE.match, self._names), "{}")
        self.replaced: set[str] = set()
        """The details that have been replaced so far."""

    def text(self, text: str) -> str:
        text = personal.without_account_names(mask_secrets(text, self._secrets))
        text = personal.EMAIL.sub(self._email, text)
        text = self._number_pattern.sub(self._number, text)
        text = self._chinese_names.sub(self._name, text)
        return re.sub(r"[^\W\d_\u2e80-\uffff]{2,}", self._name_if_known, text)

    def file(self, data: bytes) -> bytes | None:
        """In the same encoding, and with the same line ends. None if it is not text, which cannot be checked."""
        encoding = _encoding(data)
        if encoding is None:
            return None
        return self.text(data.decode(encoding, "surrogateescape")).encode(encoding, "surrogateescape")

    def _learn_numbers(self, text: str) -> None:
        for number in personal.numbers_in(text):
            if number not in self._public:
                self._numbers[number] = self._other_number(number)
        for address in personal.public_addresses_in(text):
            if address not in self._public:
                self._numbers.setdefault(address, f"203.0.113.{len(self._numbers) % 254 + 1}")

    def _other_number(self, number: str) -> str:
        """The first two characters stay, since they only give the country or the kind of card."""
        other = number[:2] + self._stand_ins.of(number[2:])
        if personal.passes_luhn(number):
            for digit in "0123456789":
                if personal.passes_luhn(other[:-1] + digit):
                    return other[:-1] + digit
        return other

    def _number(self, found: re.Match[str]) -> str:
        self.replaced.add(found[0])
        return self._numbers[found[0]]

    def _email(self, found: re.Match[str]) -> str:
        local, domain = found.groups()
        if found[0] in self._public or local == "git" or _RESERVED_DOMAIN.fullmatch(domain):
            return found[0]
        self.replaced.add(found[0].lower())
        prefix = f"host{len(self._domains) + 1}." if self._domains else ""
        other_domain = self._domains.setdefault(domain.lower(), f"{prefix}example.com")
        other_local = re.sub(r"[A-Za-z0-9]+", lambda part: self._stand_ins.of(part[0]), local)
        return f"{other_local}@{other_domain}"

    def _name_if_known(self, found: re.Match[str]) -> str:
        # In lower case, `mark` and `bill` are ordinary words, unless they are part of a file name.
        around = found.string[max(found.start() - 1, 0) : found.end() + 2]
        if found[0].islower() and not re.search(r"[_-]|\.\w", around):
            return found[0]
        return self._name(found) if found[0].lower() in self._names else found[0]

    def _name(self, found: re.Match[str]) -> str:
        self.replaced.add(found[0].lower())
        return self._stand_ins.of(found[0])


def text_of(data: bytes) -> str:
    """A file's text, or nothing if it has none."""
    encoding = _encoding(data)
    return data.decode(encoding, "replace") if encoding else ""


def _encoding(data: bytes) -> str | None:
    if data.startswith(_NOT_TEXT):
        return None
    decoded = decode(data)
    if decoded:
        return decoded[1].encoding
    # Bytes of an older encoding pass through UTF-8 as they are. They may be just what the script failed on.
    return None if b"\0" in data else "utf-8"


def _any_of(values: Iterable[str], frame: str) -> re.Pattern[str]:
    choices = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
    return re.compile(frame.format(choices or "(?!)"))
