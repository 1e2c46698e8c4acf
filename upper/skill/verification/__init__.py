"""Skills that check a running application: their inputs, their script and its verdict."""

from upper.skill.verification.contract import is_verification_skill

__all__ = ["is_verification_skill"]
