"""Find credentials written into text, and pass over the placeholders that documentation uses."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass

# A token on a blockchain is named by its public address, and a .NET assembly by its PublicKeyToken.
_TOKEN = r"(?<!publickey)token(?!(?:\W| is ){1,9}0x[0-9a-f]{40}\b)"
_NAME = rf"(?:(?:api|access|private)[_-]?key|secret(?:[_-]?key)?|{_TOKEN}|passw(?:or)?d|密码|密钥|令牌)"
_ASSIGNED = r"""["']?[ \t]*(?::=|[:=：]| is )[ \t]*["'`]?([\w!@#$%^&*+/=~.-]{8,}[(\[]?)"""
# Each kind, the words of which a line must hold one (in lower case), and its pattern. The words spare most lines.
_KINDS = [
    (kind, hints.split(), re.compile(pattern, re.ASCII))
    for kind, hints, pattern in (
        ("Anthropic key", "sk-ant-", r"\b(sk-ant-[\w-]{20,})"),
        ("API key", "sk- gsk_ xai- pplx-", r"\b(sk-[\w-]{20,}|(?:gsk_|xai-|pplx-)[A-Za-z0-9]{30,})"),
        ("AWS access key", "akia asia", r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b"),
        ("Alibaba Cloud access key", "ltai", r"\b(LTAI[A-Za-z0-9]{12,20})\b"),
        ("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_ _pat_", r"\b(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})"),
        ("GitLab token", "glpat-", r"\b(glpat-[\w-]{20,})"),
        ("Slack token", "xox", r"\b(xox[abeprs]-[A-Za-z0-9-]{16,})"),
        ("Slack webhook", "hooks.slack", r"hooks\.slack\.com/services/(T\w+/B\w+/\w{20,})"),
        ("Google API key", "aiza", r"\b(AIza[\w-]{35})"),
        ("Stripe key", "k_live_", r"\b([sr]k_live_[A-Za-z0-9]{20,})"),
        ("Hugging Face token", "hf_", r"\b(hf_[A-Za-z0-9]{30,})"),
        ("package registry token", "npm_ pypi-", r"\b(npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{50,})"),
        ("JSON web token", ".eyj", r"\b(eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,})"),
        ("password in a URL", "@", r"://[^/\s:@]{0,80}:([^/\s@]{6,200})@"),
        ("authorization header", "bearer basic", r"\b(?:Bearer|Basic) +([\w.~+/-]{20,}=*)"),
        ("password or key", "key secret token passw 密 令牌", f"(?i){_NAME}{_ASSIGNED}"),
    )
]
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\s*[\w-]+: [^\n]*\n){0,3}(?:\s|\\n)*([A-Za-z0-9+/]{20,})"
)
_SHORTEST_KEY_BYTES = 48
_SHORTEST_WRAPPED_KEY_BYTES = 120  # An encrypted key, or one in the format of OpenSSH or PGP.
_GUESSED = frozenset({"API key", "password in a URL", "authorization header", "password or key"})
_PLACEHOLDER = re.compile(
    r"example|placeholder|your[_-]|changeme|change[_-]me|dummy|fake|redacted|sample|replace|x{5}|\*{3}|\.{3}|0{8}"
    r"|eyJzdWIiOiIxMjM0NTY3ODkw",  # The subject of the JSON web token in every tutorial.
    re.IGNORECASE,
)
# A variable, a template, a call, a path or an attribute names a credential without being one.
_REFERENCE = re.compile(r"^[$%{<~/.]|[(\[]$|^[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+$|^[A-Za-z_]\w*(?:\.[A-Za-z_]\w{0,24})+$")
_WORDS = re.compile(r"[a-z]+\d{0,3}(?:[_/-](?:[a-z]+\d{0,3}|\d{1,3}))+")
_STOCK = re.compile(
    r"(?i)(?:(?:my|new|old|the|super|secure|strong|valid|invalid|wrong|test|demo|admin|root|user|guest|login|default"
    r"|secret|p[a@]ss(?:w[o0]r?d)?|pwd|key|token|welcome|hello|qwerty|asdf|abc(?:def?)?|foo|bar)[\W_]?){1,4}"
    r"(?:1|12|123|1234|12345|123456(?:7|78|789)?|456|789|20\d\d)?[\W_]{0,3}"
)
"""The passwords of tutorials, such as `password123` and `Test@123`."""
_COUNTED = re.compile(r"(?i)^[a-z]+[\W_]?1234?\W?$|12345|abc123")
_SUBTYPE = re.compile(r"\b(?:contract|class|interface) \w+ is ")


@dataclass(frozen=True)
class Credential:
    line: int
    kind: str
    value: str


def find_credentials(text: str) -> list[tuple[int, str]]:
    """The line and kind of each, one to a line. Never the value, so that the result can be shown."""
    kinds: dict[int, str] = {}
    for found in credentials_in(text):
        kinds.setdefault(found.line, found.kind)
    return sorted(kinds.items())


def credentials_in(text: str) -> Iterator[Credential]:
    for found in _PRIVATE_KEY.finditer(text):
        if not _PLACEHOLDER.search(found[1]):
            yield Credential(text.count("\n", 0, found.start()) + 1, "private key", found[1])
    lower = text.lower()
    lines = text.split("\n")
    for kind, hints, pattern in _KINDS:
        for index in sorted({index for hint in hints if hint in lower for index in _lines_holding(lower, hint)}):
            for raw in pattern.findall(_SUBTYPE.sub("", lines[index])):
                value = raw.rstrip(".")
                if not _PLACEHOLDER.search(raw) and (kind not in _GUESSED or _looks_chosen(value)):
                    yield Credential(index + 1, kind, value)


def is_planted(path: str, text: str, found: Credential) -> bool:
    """Tell whether this is a made-up credential in a test, as a skill that scans or reviews needs one."""
    if not path.startswith(("evals/", "tests/")):
        return False
    if found.kind == "private key":
        return not _is_whole_key(text[text.index(found.value) :].partition("-----END")[0])
    return found.kind == "password or key" and path.startswith("evals/")


def _is_whole_key(body: str) -> bool:
    """A made-up key is a line or two, far shorter than the length that a real one states in its first bytes."""
    encoded = re.sub(r"\\[nr]|[^A-Za-z0-9+/]", "", body)
    data = base64.b64decode(encoded[: len(encoded) // 4 * 4])
    if data.startswith(b"\x30\x82"):
        return len(data) >= int.from_bytes(data[2:4])
    if data.startswith(b"\x30"):
        return len(data) >= _SHORTEST_KEY_BYTES
    return len(data) >= _SHORTEST_WRAPPED_KEY_BYTES


def _lines_holding(text: str, word: str) -> Iterator[int]:
    index = 0
    for part in text.split(word)[:-1]:
        index += part.count("\n")
        yield index


def _looks_chosen(value: str) -> bool:
    """Whether a value whose shape proves nothing looks like a real one: letters and digits, and not just words."""
    mixed = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    if not mixed or _REFERENCE.search(value) or _COUNTED.search(value):
        return False
    return not _WORDS.fullmatch(value) and not _STOCK.fullmatch(value)
