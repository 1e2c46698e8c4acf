"""The base of a Model that adds something to another's calls."""

from dataclasses import dataclass

from upper.models.protocol import Model


@dataclass(frozen=True)
class ModelWrapper:
    model: Model

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def small(self) -> bool:
        return self.model.small
