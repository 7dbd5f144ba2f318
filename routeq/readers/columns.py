"""A table's cells as text, numbers, flags and times, with errors that point at the cell."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from routeq.errors import InputError
from routeq.readers.spelling import BLANKS, decimal_marks, number, plain

Floats = NDArray[np.float64]
Names = str | Sequence[str]  # a column's name, or its spellings with the best first

LATITUDE = ("lat", "latitude", "緯度")
LONGITUDE = ("lon", "lng", "long", "longitude", "経度")

_YES = ("yes", "y", "true", "t", "1", "1.0", "1,0", "x", "ja", "oui", "sim", "wahr", "vrai")
_NO = ("no", "n", "false", "f", "0", "0.0", "0,0", "nein", "non", "não", "falsch", "faux")
_FLAGS = dict.fromkeys(_YES, True) | dict.fromkeys((*_NO, *BLANKS), False)


def header_key(name: str) -> str:
    """What `Length (m)` and `length_m` have in common."""
    return re.sub(r"[\W_]+", "", plain(name))


@dataclass(frozen=True)
class Table:
    """Columns of text. A row is an index from 0; `lines` holds what users call each one."""

    source: str
    header: Sequence[str]
    columns: Sequence[Sequence[str]]
    lines: Sequence[int]
    separator: str = ","
    row_word: str = "line"

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, names: Names) -> str | None:
        """The header of the first of these columns that is there, in any letter case."""
        for name in [names] if isinstance(names, str) else names:
            alike = [title for title in self.header if header_key(title) == header_key(name)]
            alike = [title for title in alike if title == name] or alike
            if len(alike) > 1:
                raise InputError(f"{self.source} has two columns called {name!r}. Rename one.")
            if alike:
                return alike[0]
        return None

    def require(self, names: Names) -> str:
        title = self.find(names)
        if title is None:
            raise self.lacks(f"column {names if isinstance(names, str) else names[0]!r}")
        return title

    def lacks(self, what: str) -> InputError:
        present = ", ".join(f"{title!r:.60}" for title in self.header[:80] if title)
        return InputError(f"{self.source} has no {what}. Its columns are {present}.")

    def error(self, row: int, names: Names, problem: str) -> InputError:
        """An error about one cell. `problem` goes on from its value: "is negative."."""
        cell = self._cells(names)[row].strip()
        return InputError(
            f"{self.source}, {self.row_word} {self.lines[row]}, column {self.require(names)!r}: "
            f"{f'{cell!r:.80}' if cell else 'the empty cell'} {problem}"
        )

    def refuse(self, bad: NDArray[np.bool_], names: Names, problem: str) -> None:
        """Raise for the first row that is `bad`, if any is."""
        if bad.any():
            raise self.error(int(bad.argmax()), names, problem)

    def text(self, names: Names, *, blank_ok: bool = False) -> list[str]:
        cells = list(map(str.strip, self._cells(names)))
        if not blank_ok and "" in cells:
            raise self.error(cells.index(""), names, "needs a value.")
        return cells

    def flags(self, names: Names) -> NDArray[np.bool_]:
        """Yes or no. An empty cell is no."""
        cells = self._cells(names)
        meanings = {cell: _FLAGS.get(plain(cell)) for cell in dict.fromkeys(cells)}
        for cell, meaning in meanings.items():
            if meaning is None:
                raise self.error(cells.index(cell), names, "is neither yes nor no.")
        return np.array([meanings[cell] for cell in cells], dtype=np.bool_)

    def numbers(
        self,
        names: Names,
        *,
        blank_ok: bool = False,
        minimum: float = -np.inf,
        maximum: float = np.inf,
    ) -> Floats:
        """Finite numbers, and NaN for an empty cell where that is allowed."""
        values = self._parse(names, self._cells(names))
        if not blank_ok:
            self.refuse(np.isnan(values), names, "needs a number.")
        self.refuse(np.isinf(values), names, "is not a finite number.")
        self.refuse(
            values < minimum, names, f"is below {minimum:g}." if minimum else "is negative."
        )
        self.refuse(values > maximum, names, f"is above {maximum:g}.")
        return values

    def coordinates(self) -> tuple[Floats, bool] | None:
        """Rows of x, y and whether they are longitude and latitude; None with no such columns."""
        if self.find(LATITUDE) or self.find(LONGITUDE):
            lon = self.numbers(LONGITUDE, minimum=-180, maximum=180)
            return np.column_stack([lon, self.numbers(LATITUDE, minimum=-90, maximum=90)]), True
        x, y = ("x", "x_m", "x_coord", "easting"), ("y", "y_m", "y_coord", "northing")
        if self.find(x) or self.find(y):
            return np.column_stack([self.numbers(x), self.numbers(y)]), False
        return None

    def _cells(self, names: Names) -> Sequence[str]:
        return self.columns[self.header.index(self.require(names))]

    def _parse(self, names: Names, cells: Sequence[str]) -> Floats:
        if self.separator == ",":
            try:
                return np.fromiter(map(float, cells), np.float64, len(cells))
            except ValueError:
                pass  # Not as a program writes them: go by the spelling.
        spelled = {cell: plain(cell) for cell in dict.fromkeys(cells)}
        marks = decimal_marks(spelled.values())
        if not marks:
            marks = {".", ","}
            for cell, text in spelled.items():
                if not decimal_marks([text]):
                    raise self.error(cells.index(cell), names, "is not a number.")
                if not (marks := marks & decimal_marks([text])):
                    problem = "has another decimal mark than the numbers above it."
                    raise self.error(cells.index(cell), names, problem)
        if len(marks) > 1:
            doubt = next((cell for cell in spelled if "." in cell or "," in cell), None)
            marks = {"."} if doubt is None else self._usual_marks(doubt)
            if doubt is not None and len(marks) != 1:
                problem = "may have a decimal mark or a thousands separator. Write 1234 or 1.2340."
                raise self.error(cells.index(doubt), names, problem)
        (mark,) = marks
        values = {cell: number(text, mark) for cell, text in spelled.items()}
        return np.array([values[cell] for cell in cells], dtype=np.float64)

    def _usual_marks(self, cell: str) -> set[str]:
        """The decimal mark for a cell such as 1,234: that of the other columns, or the format's."""
        fitting = [decimal_marks(map(plain, column[:1000])) for column in self.columns]
        shown = {mark for marks in fitting if len(marks) == 1 for mark in marks}
        usual = "," if self.separator == ";" else "."
        return shown or {usual} & set(cell)
