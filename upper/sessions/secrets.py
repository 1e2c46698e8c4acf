"""Mask the credentials that were typed or printed in a conversation."""

import re

from upper.skill.credentials import credentials_in
from upper.system.secrets import MASK, redact

_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|\Z)", re.DOTALL
)


def mask_secrets(text: str, known: list[str]) -> str:
    """Mask the known secrets, and all that has the shape of one."""
    text = _PRIVATE_KEY.sub(MASK, text)
    return redact(text, sorted({*known, *secrets_in(text)}, key=len, reverse=True))


def secrets_in(text: str) -> set[str]:
    return {credential.value for credential in credentials_in(text)}
