"""Find personal details in text, by their shape or by the label that they stand under."""

import csv
import ipaddress
import re
from collections.abc import Iterator

from upper.system.text import without_mark

EMAIL = re.compile(r"(?<![A-Za-z0-9._%+-])([A-Za-z0-9._%+-]{1,64})@((?:[A-Za-z0-9-]{1,63}\.){1,6}[A-Za-z]{2,24})")
WORD = re.compile(r"[^\W\d_]{2,}")
_NUMBER = re.compile(
    r"(?<![\w.-])(?:"
    r"\+(?=(?:[ ()-]*\d){9})\d{1,3}[ -]?\(?\d{1,4}\)?(?:[ -]?\d{2,4}){2,4}"  # An international telephone number
    r"|(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}"  # A North American one
    r"|1[3-9]\d{9}"  # A Chinese mobile
    r"|\d{3}-\d{2}-\d{4}"  # A social security number
    r"|\d{6}(?:19|20)\d{9}[\dXx]"  # A Chinese identity card
    r"|[A-Z]{2}\d{2}(?: ?[A-Z0-9]{4}){3,7}(?: ?\d{1,3})?"  # An IBAN
    r")(?![\w-]|\.\d)",
    re.ASCII,
)
_CARD = re.compile(r"(?<![\w.-])[3-6]\d{3}(?:[ -]?\d{4}){2}[ -]?\d{3,4}(?![\w-]|\.\d)", re.ASCII)
_IP_ADDRESS = re.compile(r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?!\w|\.\d)", re.ASCII)
_CAPITALISED = r"[A-ZÀ-ÞА-Я](?:[a-zß-ÿĀ-žа-я]|['’][A-Z])[\w'’-]*"
_FULL_NAME = re.compile(rf"{_CAPITALISED}(?:,? {_CAPITALISED}){{1,2}}|[\u4e00-\u9fff]{{2,3}}")
_STREET = re.compile(rf"\b\d{{1,5}} ((?:{_CAPITALISED} ){{1,3}})(?:Street|St|Avenue|Ave|Road|Rd|Lane|Drive|Blvd)\b")
_INTRODUCED = re.compile(
    rf"\b(?:Mrs?\.?|Ms\.?|Dr\.?|Dear(?! (?:Mrs?|Ms|Dr|Sir|Madam)\b)|[Mm]y name is|[Rr]egards,|[Ss]incerely,)"
    rf"\s({_CAPITALISED}(?: {_CAPITALISED})?)"
    rf"|\b(?:[Cc]ustomer|[Cc]lient|[Pp]atient|[Cc]olleague|[Ee]mployee|I am|I'm) ({_CAPITALISED} {_CAPITALISED})"
    rf"|({_CAPITALISED} {_CAPITALISED}) [<(][\w.+-]+@"
)
_LABELLED = re.compile(r"""(?<![\w-])([^\W\d][\w-]{1,24}(?: name| to)?)["'*]{0,2} ?[:：][ *]*["']?([^\n"|;{}]{2,80})""")
_NAME_LABEL = re.compile(r"(?:first|last|full|given|family|sur)[ _-]?name|姓名|联系人|收件人", re.IGNORECASE)
_PERSON_LABEL = re.compile(
    r"(?:(?:customer|client|patient|employee|contact|author|owner|person|student|recipient|payee|attendee|user)s?"
    r"(?:[ _-]?name)?|name|bill(?:ed)?[ _-]?to|客户|员工)",
    re.IGNORECASE,
)
_NUMBER_LABEL = re.compile(
    r"(?:(?:tele)?phone|mobile|tel|fax|ssn|passport|iban)(?:[ _-]?(?:no|number))?|电话|手机号?|身份证号?", re.IGNORECASE
)
_ADDRESS_LABEL = re.compile(r"(?:(?:home|street|billing|shipping)[ _-]?)?address|street|地址|住址", re.IGNORECASE)
_LABELLED_NUMBER = re.compile(r"[+(]?[A-Z]{0,2}\d[\d ().-]{4,}\d")
_HOME = re.compile(r"(?:(?<![\w.])/(?:home|Users)/|:\\+Users\\+)([\w.-]+)(?=[/\\])")


def names_in(text: str) -> Iterator[str]:
    """The words of people's names and addresses."""
    for label, value in _labelled_values(text):
        full_name = _FULL_NAME.match(value)
        if _PERSON_LABEL.fullmatch(label) and full_name:
            yield from WORD.findall(full_name[0])
        elif _NAME_LABEL.fullmatch(label):
            yield from WORD.findall(full_name[0] if full_name else value)[:3]
        elif _ADDRESS_LABEL.fullmatch(label) and "@" not in value and "://" not in value:
            yield from (word for word in WORD.findall(value) if not word.islower())
    for pattern in (_INTRODUCED, _STREET):
        for found in pattern.finditer(text):
            yield from WORD.findall(" ".join(filter(None, found.groups())))
    for local, _ in EMAIL.findall(text):
        # `dana.reyes@` spells a name, and `billing@` does not.
        words = WORD.findall(local)
        if len(words) > 1:
            yield from (word.capitalize() for word in words)


def numbers_in(text: str) -> Iterator[str]:
    """Numbers of telephones, accounts, cards and identity papers."""
    yield from _NUMBER.findall(text)
    for number in _CARD.findall(text):
        if passes_luhn(number):
            yield number
    for label, value in _labelled_values(text):
        number = _LABELLED_NUMBER.match(value)
        if number and _NUMBER_LABEL.fullmatch(label):
            yield number[0]


def public_addresses_in(text: str) -> Iterator[str]:
    for address in _IP_ADDRESS.findall(text):
        try:
            if ipaddress.ip_address(address).is_global:
                yield address
        except ValueError:
            continue


def without_account_names(text: str) -> str:
    """Put `user` for the name of each home folder."""
    return _HOME.sub(lambda found: found[0].removesuffix(found[1]) + "user", text)


def passes_luhn(number: str) -> bool:
    digits = [int(character) for character in reversed(number) if character.isdigit()]
    doubled = [sum(divmod(2 * digit, 10)) for digit in digits[1::2]]
    return (sum(digits[::2]) + sum(doubled)) % 10 == 0


def _labelled_values(text: str) -> Iterator[tuple[str, str]]:
    """`label: value` as in prose, JSON and YAML, and each cell of a table with its heading."""
    for line in text.splitlines():
        for part in re.split(r"[,，](?= ?[\"']?\w+[\"']? ?[:：])", line):
            yield from _LABELLED.findall(part)
    lines = without_mark(text).splitlines()
    if not lines:
        return
    delimiter = max(",;\t|", key=lines[0].count)
    try:
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return
    for row in rows[1:]:
        for heading, cell in zip(rows[0], row, strict=False):
            yield heading.strip(), cell.strip()
