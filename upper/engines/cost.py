"""Prices for engines that report only tokens."""

from upper.models.prices import price_of_sum
from upper.models.usage import Usage


def priced(usage: Usage, provider: str | None, model: str | None) -> Usage:
    if not usage.tokens:
        return usage
    return usage.model_copy(update={"cost_usd": price_of_sum(provider, model, usage)})
