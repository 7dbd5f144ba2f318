"""Refusing a column that was meant, but would not be read, where going without it flatters a plan.

Agencies' files have many harmless numbers, so on streets not every unread one can be refused. A
column counts as meant by its title, by its unit, or by what the file holds.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from routeq.errors import InputError
from routeq.evacuation.entries import Exits, Hazard, Located, People, ZoneEntry
from routeq.evacuation.inputs.features import EntryFeatures
from routeq.modes import DRIVE, WHEELCHAIR
from routeq.readers.columns import LEVEL, PLACE, POSITION, header_key
from routeq.readers.spelling import BLANKS, plain, spaced

Columns = dict[str, NDArray[Any]]

_LIKE_TIMES = (
    "arriv|onset|^(from|start) time|^(time|when|eta|minutes|hours)$"
    "|^(from|start|after|time|t|eta) (s|secs?|seconds|mins?|minutes|h|hrs?|hours)$"
)
_LIKE_ROOM = (
    r"[ck]apa[csz]|occupan|beds|people|persons|evacuees|pl(ä|ae)tze|betten|収容|定員"
    r"|\b(cap|bed|cots|berths|seats|places|spaces|count|pax|lits|plazas|vagas|posti)\b"
)
_LIKE_DELAY = r"^delay\b|pre ?(move|evac)| (s|secs?|seconds|mins|minutes)$|(time|ready|wait).* min$"
_LIKE_ORDER = r"\b(order\w*|stage|phase|depart\w*|leave)\b"
_LIKE_SPEED = r"^speed$|walk.* speed$| (m s|mps)$"
_NO_CAR = ("withoutcar", "nocar", "novehicle", "carless")
_HAS_CAR = ("hascar", "hasacar", "hasvehicle", "owncar", "car")
_NEEDS = ("need", "needs", WHEELCHAIR.name, "wheelchairusers", "stretcher", "bedridden")
_COUNTS = r"(?!1([.,]0)?$)[\d., ]+"  # Nothing but 0 and 1 is a yes or a no.
_IMMOBILE = "wheel|stretch|bed"
_NOT_BY_CAR = rf"walk|foot|\bbus\b|bike|cycl|{_IMMOBILE}"
_WAYS = (  # of travelling, as whole cells
    "(by |on )?(car|drive|driving|own car|walk|walking|foot|bus|bike|bicycle|van|ambulance)"
    "|wheel ?chair|stretcher|bedridden"
)
_NOTHING = "[0.,% ]*|n|no|none|non|nein|nao|false|falsch|faux|seat"
_LABELS = (
    r"(^| )(id|fid|gid|objectid( \d)?|geoid\d*|no|nr|number|code|name|ref|index"
    r"|zip|zipcode|postcode|plz|phone|tel|z|ele|elevation|width m|shut s)$|^shape "
)


def refuse_unread_times(entry: Hazard, features: EntryFeatures) -> None:
    """Whoever is in a hazard from the start is led out, however soon it would catch them.

    Args:
        entry: A hazard for which no column of times was found.
        features: What its file holds.

    Raises:
        InputError: If a column may hold its times, and the entry gives no `from_s`.
    """
    if "from_s" in entry.model_fields_set or not (columns := _numbers(features)):
        return
    meant = _titled(columns, _LIKE_TIMES) or _like_stages(features, columns)
    remedy = "If it says when the hazard comes, name it with time_column. If not, give from_s."
    _refuse(features, meant, remedy)


def refuse_unread_room(entry: Exits, features: EntryFeatures) -> None:
    """Taking shelters as unlimited would overfill them. A lone column of counts is their room.

    Args:
        entry: Exits for which no column of room was found.
        features: What their file holds.

    Raises:
        InputError: If a column may hold their room, and the entry gives no `capacity`.
    """
    if entry.capacity is not None:
        return
    columns = _numbers(features)
    counts = [
        title
        for title in _measures(columns)
        if title != entry.name_column
        if all(re.fullmatch(r"(\d{1,5}(\.0)?|\d{1,2}[,. ]\d{3})?", cell) for cell in columns[title])
    ]
    remedy = (
        "If it holds the room in people, name it with capacity_column. "
        "If not, give a capacity, or remove the column."
    )
    _refuse(features, _titled(columns, _LIKE_ROOM) or (counts if len(counts) == 1 else []), remedy)


def refuse_unread_pace(entry: People, features: EntryFeatures) -> None:
    """Going without a row's own delay or speed would make slow people seem quick.

    Args:
        entry: Some people.
        features: What their file holds.

    Raises:
        InputError: If a column may hold a delay or a speed that the entry does not give.
    """
    columns = _numbers(features)
    for named in (entry.count_column, entry.without_car_column, entry.vehicles_column):
        columns.pop(named or "", None)
    speeds = _titled(columns, _LIKE_SPEED)
    delays = [title for title in _titled(columns, _LIKE_DELAY) if title not in speeds]
    for key, meant in (("delay_s", delays), ("speed_m_s", speeds)):
        if getattr(entry, key) is None:
            remedy = f"Rows have no {key} of their own. Give each kind an entry, with `where`."
            _refuse(features, meant, f"{remedy} To ignore the column, give {key}.")


def refuse_unread_travel(entry: People, features: EntryFeatures) -> None:
    """Going without a row's own mode or need would give a car to people who must be fetched.

    Args:
        entry: Some people.
        features: What their file holds.

    Raises:
        InputError: If a column says so of some, and the entry does not say how they travel.
    """
    table = features.table
    if table is None or entry.needs or entry.counts_cars:
        return
    mode = entry.mode if "mode" in entry.model_fields_set else None
    for title, cells in zip(table.header, table.columns, strict=True):
        key = header_key(title)
        lacks_cars = key in _HAS_CAR and {"no", "n", "false"} & set(map(plain, set(cells)))
        if lacks_cars and not mode:
            _refuse(features, [title], "Give each kind an entry with its mode, by `where`.")
        if key not in (*_NO_CAR, *_NEEDS, "mode", "mobility"):
            if not all(re.fullmatch(_WAYS, value) for value in _said(cells)):
                continue
            key = "mobility" if re.search(_IMMOBILE, " ".join(_said(cells))) else "mode"
        said = " ".join(_said(cells))
        if key in _NO_CAR and said and mode in (None, DRIVE.name):
            remedy = "Name it with without_car_column, or give without_car = 0 to ignore it."
            _refuse(features, [title], remedy)
        if key == "mode" and not mode and re.search(_NOT_BY_CAR, said):
            _refuse(features, [title], "Give each kind an entry with its mode, by `where`.")
        is_in_need = key in _NEEDS or (key == "mobility" and re.search(_IMMOBILE, said))
        # A file may count each kind in a column of its own, of which this entry takes one.
        is_for_others = mode and entry.count_column and re.fullmatch(_COUNTS, said)
        if is_in_need and said and mode != WHEELCHAIR.name and not is_for_others:
            remedy = "Give each kind an entry with its needs, by `where`, or remove the column."
            _refuse(features, [title], remedy)


def _said(cells: Iterable[str]) -> Iterator[str]:
    """The different things that some cells say, but for none or no."""
    values = map(plain, dict.fromkeys(cells))
    return (value for value in values if value not in BLANKS and not re.fullmatch(_NOTHING, value))


def refuse_unread_keys(entry: Located, features: EntryFeatures, *keys: str) -> None:
    """Refuse a column that is named after a key, which only the entry itself can give.

    Args:
        entry: From the scenario.
        features: What its file holds.
        *keys: Those without which a result would be too hopeful.

    Raises:
        InputError: If the file has such a column, and the entry does not give its key.
    """
    titles = _numbers(features)
    for key in keys:
        if getattr(entry, key) is None:
            meant = [title for title in titles if header_key(title).startswith(header_key(key))]
            _refuse(features, meant, f"Give each kind an entry with its {key}, by `where`.")


def refuse_unread_shutting(features: EntryFeatures) -> None:
    """Refuse a column that says when exits on streets shut, which only a floor's exits can.

    Raises:
        InputError: If the file has one.
    """
    remedy = "On streets, shut an exit with [[closures]] or [[hazards]], and remove the column."
    _refuse(features, _titled(_numbers(features), "^shuts? (s|mins?|h)$"), remedy)


def refuse_unread_orders(entry: ZoneEntry, features: EntryFeatures) -> None:
    """Ordering every zone out at the start would flatter a staged plan.

    Args:
        entry: ZoneEntry for which no column of order times was found.
        features: What their file holds.

    Raises:
        InputError: If a column may hold those times, and the entry gives no `order_s`.
    """
    if entry.order_s is None:
        columns = _numbers(features)
        for taken in (entry.name_column, entry.exit_column, *entry.where):
            columns.pop(taken or "", None)
        remedy = "If it says when zones are ordered out, name it with order_column. If not, "
        meant = _titled(columns, f"{_LIKE_ORDER}|{_LIKE_TIMES}")
        _refuse(features, meant, f"{remedy}give order_s.")


def _numbers(features: EntryFeatures) -> Columns:
    """The cells of each column that has digits, but for those that say where a row is."""
    if (table := features.table) is None:
        return {}
    placing = set(map(header_key, (*POSITION, *PLACE, *LEVEL)))
    return {
        title: np.array([cell.strip() for cell in cells], object)
        for title, cells in zip(table.header, table.columns, strict=True)
        if header_key(title) not in placing and re.search(r"\d", "".join(cells))
    }


def _titled(columns: Columns, pattern: str) -> list[str]:
    """The titles that match, once they are in lower-case words."""
    words = {title: " ".join(re.findall(r"[^\W_]+", plain(spaced(title)))) for title in columns}
    return [title for title in columns if re.search(pattern, words[title])]


def _measures(columns: Columns) -> list[str]:
    """The titles of those that hold numbers or dates, and are not known to be labels."""
    labels = {"", *_titled(columns, _LABELS)}
    return [
        title
        for title, cells in columns.items()
        if title not in labels and any(cell[:1].isdigit() for cell in cells)
    ]


def _like_stages(features: EntryFeatures, columns: Columns) -> list[str]:
    """If most shapes lie on others, the titles of what differs between them, with dates first."""
    middles = shapely.point_on_surface(features.shapes)
    pairs = shapely.STRtree(middles).query(features.shapes, "contains_properly")
    pairs = pairs[:, pairs[0] != pairs[1]]
    if 2 * len(np.unique(pairs)) <= features.size:
        return []
    titles = [title for title in _measures(columns) if np.not_equal(*columns[title][pairs]).any()]
    return sorted(titles, key=lambda title: ":" not in columns[title][0])


def _refuse(features: EntryFeatures, titles: list[str], remedy: str) -> None:
    if titles:
        raise InputError(f"{features.source} has a column {titles[0]!r:.60}. {remedy}")
