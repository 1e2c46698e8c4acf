"""Find credentials written into text, and pass over the placeholders that documentation uses."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_NAME = r"(?:api[_-]?key|access[_-]?key|secret(?:[_-]?key)?|token|passw(?:or)?d|密码|密钥|令牌)"
_PATTERNS = {
    kind: re.compile(pattern, re.ASCII)
    for kind, pattern in {
        "private key": r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\n|[\w-]+: .*)*?([A-Za-z0-9+/]{20,})",
        "Anthropic key": r"\b(sk-ant-[\w-]{20,})",
        "API key": r"\b(sk-[\w-]{20,}|(?:gsk|xai|pplx)[_-][A-Za-z0-9]{30,})",
        "AWS access key": r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b",
        "Alibaba Cloud access key": r"\b(LTAI[A-Za-z0-9]{12,20})\b",
        "GitHub token": r"\b(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})",
        "GitLab token": r"\b(glpat-[\w-]{20,})",
        "Slack token": r"\b(xox[abeprs]-[A-Za-z0-9-]{16,})",
        "Slack webhook": r"hooks\.slack\.com/services/(T\w+/B\w+/\w{20,})",
        "Google API key": r"\b(AIza[\w-]{35})",
        "Stripe key": r"\b([sr]k_live_[A-Za-z0-9]{20,})",
        "Hugging Face token": r"\b(hf_[A-Za-z0-9]{30,})",
        "package registry token": r"\b(npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{50,})",
        "JSON web token": r"\b(eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,})",
        "password in a URL": r"://[^/\s:@]{0,80}:([^/\s@]{6,200})@",
        "authorization header": r"\b(?:Bearer|Basic) +([\w.~+/-]{20,}=*)",
        "password or key": rf"""(?i){_NAME}["']?[ \t]*(?::=|[:=：]| is )[ \t]*["'`]?([\w!@#$%^&*+/=~.-]{{8,}}[(\[]?)""",
    }.items()
}
_GUESSED = frozenset({"API key", "password in a URL", "authorization header", "password or key"})
_PLACEHOLDER = re.compile(
    r"example|placeholder|your[_-]|changeme|change[_-]me|dummy|fake|redacted|sample|replace|x{5}|\*{3}|\.{3}|0{8}",
    re.IGNORECASE,
)
# A variable, a template, a call, a path or an attribute names a credential without being one.
_REFERENCE = re.compile(r"^[$%{<~/.]|[(\[]$|^[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+$|^[A-Za-z_]\w*(?:\.[A-Za-z_]\w{0,24})+$")
_WORDS = re.compile(r"[a-z]+\d{0,3}(?:[_/-](?:[a-z]+\d{0,3}|\d{1,3}))+")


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
    for kind, pattern in _PATTERNS.items():
        for found in pattern.finditer(text):
            value = found[1].rstrip(".")
            if not _PLACEHOLDER.search(found[1]) and (kind not in _GUESSED or _looks_chosen(value)):
                yield Credential(text.count("\n", 0, found.start()) + 1, kind, value)


def _looks_chosen(value: str) -> bool:
    """Whether a value whose shape proves nothing looks like a real one: letters and digits, and not just words."""
    mixed = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    return bool(mixed) and not _REFERENCE.search(value) and not _WORDS.fullmatch(value)
