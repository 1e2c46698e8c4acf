"""`leak`: a patch that teaches the skill its cases rather than its job."""

from upper.repair.guards.leak.search import leak_refusal

__all__ = ["leak_refusal"]
