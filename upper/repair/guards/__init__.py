"""What a patch may not do, checked without an engine run. See docs/reference/gate.md."""

from upper.repair.guards.change import Change, GuardSettings, Refusal, Review
from upper.repair.guards.order import review
from upper.repair.guards.secret import secret_refusal

__all__ = ["Change", "GuardSettings", "Refusal", "Review", "review", "secret_refusal"]
