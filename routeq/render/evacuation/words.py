"""An evacuation's figures in words, for the page and the terminal alike."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from routeq.evacuation.problem import Loss
from routeq.evacuation.result import Result
from routeq.evacuation.zones import Order
from routeq.render import units

PLANNING_AID = (
    "This is a planning aid, not an order or a forecast. It comes from a simulation of the "
    "stated assumptions. Check it against local knowledge and conditions on the day."
)
CATEGORIES = {
    "trapped": "Trapped",
    "overcome": "Reached by the hazard",
    "unsheltered": "No shelter room",
    "unplaced": "Not on the map",
}
MOST_PLACES = 3


def people(count: int) -> str:
    return units.counted(count, "person", "people")


def not_safe(figures: Mapping[str, Any]) -> int:
    return int(figures["people"] - figures["safe"])


def verdict(figures: Mapping[str, Any]) -> str:
    """The clearance time, which is never told without the count of those who are not safe."""
    if not figures["safe"]:
        return f"Nobody reaches safety: {people(not_safe(figures))} not safe"
    safe = f"{figures['safe']:,} of {people(figures['people'])} safe"
    return f"{safe} in {units.duration(figures['clearance_s'])}; {not_safe(figures):,} not safe"


def comparison(result: Result) -> list[tuple[str, Mapping[str, Any]]]:
    """Each simulation's name and figures."""
    summary = result.summary
    played = [
        ("This plan", summary),
        (f"If {result.problem.compliance:.0%} follow it", summary["partial_compliance"]),
        ("Everyone to the nearest exit", summary["nearest_exit"]),
    ]
    return [(name, figures) for name, figures in played if figures]


def bound(result: Result) -> str:
    safe, bound_s = result.summary["safe"], result.summary["bound_s"]
    return f"No plan could bring these {people(safe)} to safety in under {units.duration(bound_s)}."


def warnings(result: Result) -> list[str]:
    summary, found = result.summary, []
    if summary["gridlock"]:
        found.append("The simulation of this plan ends in gridlock.")
    if close := summary["inside_margin"]:
        margin = units.duration(result.problem.margin_s)
        found.append(f"Of the safe, {close:,} escape the hazard by less than the {margin} margin.")
    partial = summary["partial_compliance"]
    if partial and (more := summary["safe"] - partial["safe"]) > 0:
        found.append(
            f"If only {partial['compliance']:.0%} follow the plan, {more:,} fewer are safe."
        )
    return found


def reasons(result: Result) -> list[tuple[str, str, int, str]]:
    """Those who are not safe: the category, the reason, how many, and the main places."""
    alike: dict[tuple[str, str], list[Loss]] = defaultdict(list)
    for loss in result.not_safe:
        alike[loss.category, loss.reason].append(loss)
    rows = []
    for (category, reason), losses in alike.items():
        at: dict[str, int] = defaultdict(int)
        for loss in losses:
            at[loss.place] += loss.people
        places = [f"{place} ({at[place]:,})" for place in sorted(at, key=lambda p: -at[p])]
        if (more := len(places) - MOST_PLACES) > 0:
            places[MOST_PLACES:] = [f"and {units.counted(more, 'more place')}"]
        rows.append((CATEGORIES[category], reason, sum(at.values()), "; ".join(places)))
    return sorted(rows, key=lambda row: -row[2])


def moment(seconds: float, *, fine: bool = False) -> str:
    """A time after the order. From two minutes on it drops the seconds, unless `fine`."""
    if seconds < 120 or fine or not math.isfinite(seconds):
        return units.duration(seconds)
    return units.duration(seconds // 60 * 60)


def window(order: Order, *, fine: bool = False) -> str:
    first, last = (moment(s, fine=fine) for s in (order.depart_from_s, order.depart_until_s))
    if order.depart_from_s < 1:
        return "at once" if order.depart_until_s < 1 else f"from the start to {last}"
    return f"at {first}" if first == last else f"{first} to {last}"


def roads(order: Order) -> str:
    return " \N{RIGHTWARDS ARROW} ".join(order.roads) or units.UNKNOWN
