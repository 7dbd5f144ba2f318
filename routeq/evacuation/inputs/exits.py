"""The names and room of a scenario's exits. Each setting then puts them on its own nodes."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from routeq.errors import InputError
from routeq.evacuation.entries import Exits
from routeq.evacuation.inputs.features import EntryFeatures
from routeq.evacuation.inputs.parties import PartScenario
from routeq.evacuation.inputs.unread import refuse_unread_room
from routeq.evacuation.naming import distinct
from routeq.evacuation.problem import Assumption, Exit
from routeq.evacuation.scenario import Scenario
from routeq.kernels.arrays import Flags, Floats
from routeq.readers.spelling import plain, words_of

_OTHER_STATUS = r"\b(ada|access\w*|wheelchair|generator|power|pets?|kitchen|record|review)\b"
_CLOSED = r"\b(closed|shut|unavailable|damaged|inactive|not open|at capacity)\b|^full\b(?! \w)"

# Why an exit is not used.
LISTED_AS_CLOSED = "its file gives its status as closed or full"
IN_HAZARD = "the hazard reaches it"
LOST = "the scenario takes it as lost"

_NAME = ("name", "名称")
_CAPACITY = ("capacity", "capacity_people")


def exit_columns(entry: Exits) -> tuple[str | None, ...]:
    """The columns that a table of exits may have, besides those of its places."""
    return entry.name_column, entry.capacity_column, *_NAME, *_CAPACITY


def exit_names(entry: Exits, features: EntryFeatures) -> list[str]:
    """By feature: its name from the table or the entry, or "" if neither gives one."""
    table = features.table
    if table and (column := entry.name_column or (not entry.name and table.find(_NAME))):
        return table.text(column, blank_ok=True)
    return [entry.name or ""] * features.size


def exit_capacities(entry: Exits, features: EntryFeatures) -> Floats:
    """The entry's own `capacity` stands in for a missing column or an empty cell."""
    usual = np.inf if entry.capacity is None else entry.capacity
    table = features.table
    if not table or not (column := entry.capacity_column or table.find(_CAPACITY)):
        refuse_unread_room(entry, features)
        return np.full(features.size, np.floor(usual), np.float64)
    if entry.capacity_label:
        table = table.after(column, entry.capacity_label)
    try:
        given = table.numbers(column, blank_ok=True, minimum=0)
    except InputError as error:
        if "is not a number" not in str(error):
            raise
        hint = "If it is free text, give the word before the number as capacity_label."
        raise InputError(f"{error} {hint}") from None
    if entry.capacity is None and not np.isnan(given).all():  # an unknown room is not unlimited
        remedy = (
            "Give `capacity` for such cells (0 leaves them out), or list unlimited exits apart."
        )
        table.refuse(np.isnan(given), column, f"gives no room, though others do. {remedy}")
    return np.floor(np.where(np.isnan(given), usual, given))


def named_and_lost(
    exits: list[Exit], scenario: Scenario, assumptions: list[Assumption]
) -> tuple[Exit, ...]:
    """Give each exit a name of its own, and mark those that the scenario takes as lost."""
    names = distinct(exit.name for exit in exits)
    exits = [exit._replace(name=name) for exit, name in zip(exits, names, strict=True)]
    for lost in scenario.lost_exits:
        if is_for_others(str(lost), exits, scenario):
            continue
        index = exit_called(str(lost), exits, "lost_exits")
        exits[index] = exits[index]._replace(unused=LOST)
    assumptions += not_used(exits)
    return tuple(exits)


def listed_as_closed(entry: Exits, features: EntryFeatures) -> Flags:
    """By row: whether its status says that it is closed or full, unless the entry chose by that."""
    is_closed = np.zeros(features.size, bool)
    table = features.table
    for title, cells in zip(table.header, table.columns, strict=True) if table else ():
        is_status = "status" in plain(title) and not re.search(_OTHER_STATUS, words_of(title))
        if is_status and title not in entry.where:
            is_closed |= [bool(re.search(_CLOSED, plain(cell))) for cell in cells]
    return is_closed


def not_used(exits: Sequence[Exit]) -> list[Assumption]:
    """How many exits are unused for each reason."""
    reasons = Counter(exit.unused for exit in exits if exit.unused)
    return [
        Assumption("Exits not used", f"{count}, because {why}", "scenario")
        for why, count in reasons.items()
    ]


def _is_called(exit: Exit, name: str) -> bool:
    return plain(name) in (plain(exit.name), plain(exit.given_as or exit.name))


def is_for_others(name: str, exits: Sequence[Exit], scenario: Scenario) -> bool:
    """Whether one mode's part of a scenario lacks an exit, such as a motorway out of the zone."""
    is_known = any(_is_called(exit, name) for exit in exits)
    return isinstance(scenario, PartScenario) and not is_known


def exit_called(name: str, exits: Sequence[Exit], key: str) -> int:
    """Find an exit by its name, in any case or spelling.

    Args:
        name: As the user wrote it.
        exits: All of them.
        key: The scenario's key that has the name, for the message.

    Returns:
        The exit's index.

    Raises:
        InputError: If no exit has that name.
    """
    for index, exit in enumerate(exits):
        if _is_called(exit, name):
            return index
    names = ", ".join(repr(exit.name) for exit in exits[:30])
    raise InputError(f"{key} names {name!r:.60}, which is no exit. They are {names}.")
