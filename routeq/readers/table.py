"""The one reader and the one writer of tables."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from numbers import Real
from pathlib import Path

from routeq.errors import InputError
from routeq.files import FilePath, write_text
from routeq.readers.columns import Table, header_key
from routeq.readers.source import MB, existing_file, read_text

MAX_BYTES = 500 * MB
MAX_CELLS = 50_000_000
_TOP_ROWS = 40  # how far down the header may be

Row = tuple[int, list[str]]  # a line's number and its cells


def read_table(path: FilePath, *, expect: Iterable[str] = ()) -> Table:
    """Read CSV, TSV (either may be gzipped) or the first sheet of an Excel workbook.

    `expect` names columns that may be there, which tells the header from a title above it.
    """
    file = existing_file(path)
    keys = set(map(header_key, expect))
    text = read_text(file, MAX_BYTES)
    top = text[:MB]
    separator = max(",;\t|", key=lambda mark: _header(_top_rows(file, top, mark), keys)[0])
    return _table(file, _rows(file, text, separator), keys, separator)


def write_table(path: FilePath, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write CSV that a spreadsheet opens as UTF-8, and in which it finds no formula."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in [header, *rows])
    write_text(path, "\N{BYTE ORDER MARK}" + text.getvalue())


def _inert(cell: object) -> object:
    if cell is None or isinstance(cell, Real) or re.fullmatch(r"-\d+(\.\d+)?", str(cell)):
        return cell
    # Where the list separator is a semicolon, a spreadsheet starts a new cell after each one.
    return re.sub(r"(^|[;\t\r\n])(?=[ \"]*[-=+@])", r"\1'", str(cell))


def _rows(path: Path, text: str, separator: str) -> Iterator[Row]:
    """The rows that have something in them."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Check its quotation marks.") from error


def _top_rows(path: Path, text: str, separator: str) -> list[Row]:
    return list(islice(_rows(path, text, separator), _TOP_ROWS))


def _header(top: list[Row], keys: set[str]) -> tuple[tuple[int, int], int]:
    """How convincing the likeliest header is, and its index."""
    scores = [
        (len(keys.intersection(map(header_key, cells))), sum(map(bool, cells))) for _, cells in top
    ]
    best = max(scores, default=(0, 0))
    return best, scores.index(best) if scores else 0


def _table(path: Path, rows: Iterator[Row], keys: set[str], separator: str) -> Table:
    everything = list(rows)
    start = _header(everything[:_TOP_ROWS], keys)[1]
    if len(everything) < start + 2:
        raise InputError(f"{path} has no rows under a header.")
    header = [title.strip() for title in everything[start][1]]
    lines, cells = zip(*everything[start + 1 :], strict=True)
    for line, row in everything[start + 1 :]:
        if len(row) != len(header):
            if "".join(row[len(header) :]).strip():
                raise InputError(f"{path}, line {line} has more cells than the header.")
            row[:] = row[: len(header)] + [""] * (len(header) - len(row))
    return Table(str(path), header, list(zip(*cells, strict=True)), lines, separator)
