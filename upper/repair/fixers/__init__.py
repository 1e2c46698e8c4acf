"""Models that propose patches. Nothing here decides whether one is kept."""

from upper.models.protocol import Model
from upper.repair.fixers.investigating import InvestigatingFixer
from upper.repair.fixers.narrow import NarrowFixer
from upper.repair.fixers.protocol import Fixer


def fixer_for(model: Model) -> Fixer:
    return NarrowFixer(model) if model.small else InvestigatingFixer(model)
