"""What a call costs, from the price list that ships with genai-prices. Nothing is fetched."""

from contextlib import suppress

from upper.models.usage import Usage

FREE_PROVIDERS = ("local", "ollama")


def price(provider: str | None, model: str | None, usage: Usage, *, cache_write_tokens: int = 0) -> float | None:
    """Dollars, or None if the model is not in the list."""
    if provider in FREE_PROVIDERS:
        return 0.0
    if not model:
        return None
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
