"""Numbers as people and spreadsheets spell them."""

import re
import unicodedata
from collections.abc import Iterable

# What stands for no value in a column of numbers, flags or times. In a column of text it is text.
BLANKS = frozenset(["", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none"])

_SIGNS = str.maketrans({"\N{MINUS SIGN}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"})


def _number_pattern(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    return re.compile(rf"[-+]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?")


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def plain(cell: str) -> str:
    """A cell in lower case, with ordinary digits, spaces and signs."""
    return unicodedata.normalize("NFKC", cell).translate(_SIGNS).strip().lower()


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
