"""Bar charts of an automation's runs. The template draws them as SVG, in percentages, so that they fit any width."""

from collections.abc import Callable, Sequence
from statistics import median
from typing import NamedTuple

from mdauto import clock
from mdauto.run.budget import dollars, is_estimate
from mdauto.server.web.pages.formatting import seconds_of
from mdauto.vocabulary import Status
from mdauto.workspace.record.receipt import Receipt

_MAX_BARS, _MIN_PLACES, _MIN_BAR_HEIGHT = 40, 14, 2.0


class Bar(NamedTuple):
    run: Receipt
    value: str
    x: float
    width: float
    height: float


class Chart(NamedTuple):
    title: str
    typical: str
    highest: str
    bars: list[Bar]  # oldest first


def charts_of(newest_first: Sequence[Receipt]) -> list[Chart]:
    """Return the charts of duration and cost, leaving out one that would have no bar."""
    ran = [run for run in newest_first if run.finished and run.status != Status.SKIPPED][:_MAX_BARS][::-1]
    both = (
        _chart("Duration", ran, seconds_of, lambda seconds, _: clock.span(seconds)),
        _chart("Cost", ran, lambda run: run.cost_usd, lambda cost, runs: dollars(cost, is_estimate(runs))),
    )
    return [chart for chart in both if chart]


def _chart(
    title: str,
    runs: list[Receipt],
    value_of: Callable[[Receipt], object],
    formatted: Callable[[float, list[Receipt]], str],
) -> Chart | None:
    """Return the chart of one value, or None if no run has any.

    A run that reported nothing has no bar, not one of zero.
    """
    known = [(run, value) for run in runs if isinstance(value := value_of(run), int | float)]
    if not any(value for _, value in known):
        return None
    values = [value for _, value in known]
    place, top = 100 / max(len(known), _MIN_PLACES), max(values)
    bars = [
        Bar(run, formatted(value, [run]), (number + 0.15) * place, 0.7 * place, max(100 * value / top, _MIN_BAR_HEIGHT))
        for number, (run, value) in enumerate(known)
    ]
    return Chart(title, formatted(median(values), runs), formatted(max(values), runs), bars)
