"""What tokens cost, from the tables that ship with `genai-prices`. Nothing is fetched."""

from contextlib import suppress

from mdauto.integrations.agents.answer import Usage

# US dollars for a million tokens of a model that has no known price: what the vendors ask for their leading ones.
_CAUTIOUS = {"input": 5.0, "written": 6.25, "cached": 0.5, "output": 30.0}
_REQUEST_TOKENS = 100_000  # below the size from which any vendor charges more


def cautious(usage: Usage) -> float:
    """Return the dollars that tokens cost at the rate for an unknown model."""
    return sum(_CAUTIOUS[kind] * int(count) for kind, count in usage._asdict().items()) / 1e6


def listed(model: str | None, usage: Usage) -> float:
    """Return the dollars that tokens cost at the model's list price, or at the cautious rate if it has none."""
    if not model:
        return cautious(usage)
    import genai_prices  # it takes longer to load than a whole plain run

    # These are the tokens of many requests, which as one would get the higher price of a very long one.
    requests = max(1, (usage.input + usage.written + usage.cached) / _REQUEST_TOKENS)
    one = Usage._make(round(count / requests) for count in usage)
    request = genai_prices.Usage(
        input_tokens=one.input + one.written + one.cached,
        cache_write_tokens=one.written,
        cache_read_tokens=one.cached,
        output_tokens=one.output,
    )
    provider, _, name = model.partition("/")
    for provider_id, reference in ((provider, name), (None, model.rpartition("/")[2])):
        with suppress(LookupError, ValueError):
            if reference and (
                price := genai_prices.calc_price(request, reference, provider_id=provider_id).total_price
            ):
                return float(price) * requests
    return cautious(usage)
