"""Text and numbers as people and spreadsheets spell them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

# What stands for no value in a column of numbers, flags or times. In a column of text it is text.
BLANKS = frozenset(["", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none"])

_SIGNS = str.maketrans({"\N{MINUS SIGN}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"})


def _number_pattern(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    return re.compile(rf"[-+]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?")


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_GROUPED = re.compile(r"\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*")


class StoredNumber(str):
    """A cell that its file holds as a number. Its point is decimal, however its author writes."""

    __slots__ = ()


def cell_text(value: object) -> str:
    """A value from a workbook or a layer, as a table's cell."""
    if value is None or value != value:
        return ""
    if isinstance(value, float):  # An id must not turn into 7.0.
        return str(int(value)) if value.is_integer() else StoredNumber(value)
    return tidy(str(value))


def tidy(text: str) -> str:
    """Text with one spelling of each accent and space, so that ids match across files."""
    text = text.replace("\N{BYTE ORDER MARK}", "").replace("\N{ZERO WIDTH SPACE}", "")
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def plain(cell: str) -> str:
    """A cell in lower case, with ordinary digits, spaces and signs."""
    return unicodedata.normalize("NFKC", cell).translate(_SIGNS).strip().lower()


def spaced(title: str) -> str:
    """`ArrivalHours` as `Arrival Hours`."""
    return re.sub("(?<=[a-z])(?=[A-Z])", " ", title)


def words_of(name: str) -> str:
    """`L1_StairRefuge` as `l stair refuge`, in which a pattern finds each word's ends."""
    return " ".join(re.findall(r"[^\W\d_]+", spaced(name).lower()))


def spellings(cells: Iterable[str]) -> dict[str, str]:
    """The `plain` form of each different cell that was typed as text."""
    typed = dict.fromkeys(cell for cell in cells if not isinstance(cell, StoredNumber))
    return {cell: plain(cell) for cell in typed}


def points_may_group(cells: Sequence[str]) -> bool:
    """Whether there are points, and each that was typed could separate thousands, as in 1.250."""
    return "." in "".join(cells) and all(
        isinstance(cell, StoredNumber) or _GROUPED.fullmatch(cell) for cell in cells if "." in cell
    )


def number(cell: str, decimal: str) -> float | None:
    """The value of a `plain` cell with this decimal mark, if it is a number."""
    if not _NUMBER[decimal].fullmatch(cell):
        return None
    grouping = ", '" if decimal == "." else ". '"
    return float(cell.translate(str.maketrans(decimal, ".", grouping)))


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks with which every one of these `plain` cells is a number or blank."""
    filled = set(cells) - BLANKS
    return {mark for mark, pattern in _NUMBER.items() if all(map(pattern.fullmatch, filled))}
