"""The figures behind the claims "judged better" and "net gain"."""

from pydantic import BaseModel


class Judged(BaseModel):
    """How the new version's outputs fared against the old one's."""

    wins: int = 0
    ties: int = 0
    losses: int = 0
    p: float = 1.0
    token_ratio: float | None = None
    """The tested agent's tokens with the patch over those without. None if it reports none."""
    by_author: int = 0
    """How many of the comparisons the author's vote decided."""


class NetGain(BaseModel):
    """How a suite's cases moved, in one run of each version."""

    cases: int
    passed_before: int
    passed_after: int
    gained: list[str]
    """The cases that pass more checks with the patch."""
    broken: list[str]
    """The cases that pass fewer."""
    p: float
