"""What a call costs: the user's own price, else that of the list which ships with genai-prices. Nothing is fetched."""

import math
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from upper.models.usage import Usage
from upper.system.errors import UpperError

FREE_PROVIDERS = ("local", "ollama")
PRICES_VARIABLE = "UPPER_PRICES"
_ANY_OTHER = ""
_DOLLARS = r"\$?(\d+\.?\d*|\.\d+)"
_PRICE = re.compile(rf"(?:(\S+)=)?{_DOLLARS}/{_DOLLARS}(?:/{_DOLLARS})?")
# Below every size at which a provider starts to charge more for a long request.
_ORDINARY_REQUEST_TOKENS = 30_000


@dataclass(frozen=True)
class Price:
    """Dollars for a million tokens."""

    input: float
    output: float
    cached: float

    def of(self, usage: Usage) -> float:
        fresh = usage.input_tokens - usage.cached_tokens
        return (fresh * self.input + usage.cached_tokens * self.cached + usage.output_tokens * self.output) / 1e6


def read_prices(text: str, setting: str = PRICES_VARIABLE) -> dict[str, Price]:
    """By model, from entries such as `NAME=3/15/0.3`. One without a name is for every model that has no other."""
    prices = {}
    for entry in re.sub(r"\s*([=/])\s*", r"\1", text).replace(",", " ").split():
        found = _PRICE.fullmatch(entry)
        if not found:
            raise UpperError(
                f"{setting} takes [MODEL=]INPUT/OUTPUT[/CACHED] in dollars for a million tokens, "
                f"such as my-model=2.5/10, not {entry!r}"
            )
        name, read, written, cached = found.groups()
        prices[name or _ANY_OTHER] = Price(float(read), float(written), float(cached or read))
    return prices


def price(provider: str | None, model: str | None, usage: Usage, *, cache_write_tokens: int = 0) -> float | None:
    """Dollars for one request, or None if the price is unknown."""
    own = read_prices(os.environ.get(PRICES_VARIABLE, ""))
    for name in (f"{provider}/{model}", model):
        if name and name in own:
            return own[name].of(usage)
    if provider in FREE_PROVIDERS:
        return 0.0
    listed = _listed_price(provider, model, usage, cache_write_tokens) if model else None
    if listed is None and _ANY_OTHER in own:
        return own[_ANY_OTHER].of(usage)
    return listed


def price_of_sum(provider: str | None, model: str | None, usage: Usage) -> float | None:
    """Dollars for the tokens of many requests. Taken as one request, they would reach the rate for long ones."""
    parts = max(1, math.ceil(usage.input_tokens / _ORDINARY_REQUEST_TOKENS))
    share = Usage(
        input_tokens=round(usage.input_tokens / parts),
        output_tokens=round(usage.output_tokens / parts),
        cached_tokens=round(usage.cached_tokens / parts),
    )
    each = price(provider, model, share)
    return None if each is None else each * parts


def has_price(provider: str | None, model: str | None) -> bool:
    return price(provider, model, Usage(input_tokens=1, output_tokens=1)) is not None


def use_prices(entries: Sequence[str]) -> None:
    """Let these override the user's other prices, for this process and those that it starts."""
    text = " ".join(entries)
    read_prices(text, "--price")
    earlier = os.environ.get(PRICES_VARIABLE, "")
    read_prices(earlier)
    if text:
        os.environ[PRICES_VARIABLE] = f"{earlier} {text}"


def _listed_price(provider: str | None, model: str, usage: Usage, cache_write_tokens: int) -> float | None:
    import genai_prices

    counted = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cached_tokens or None,
        cache_write_tokens=cache_write_tokens or None,
    )
    with suppress(LookupError, ValueError):
        return float(genai_prices.calc_price(counted, model, provider_id=provider).total_price)
    return None
