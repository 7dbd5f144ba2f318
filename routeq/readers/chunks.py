"""Reading a table of any length, a part at a time."""

import csv
import gzip
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO

from routeq.errors import InputError
from routeq.readers.columns import Table, header_key
from routeq.readers.source import _ENCODINGS, MB
from routeq.readers.table import _fit, _table, read_table
from routeq.readers.workbook import Row

CHUNK_ROWS = 50_000
WHOLE_BYTES = 2 * MB  # a file up to this size is read at once
LONGEST_LINE = MB


def read_chunks(path: Path, expect: Iterable[str]) -> Iterator[Table]:
    """The table that `read_table` would give, as tables of consecutive rows."""
    import chardet

    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as binary:
            top = binary.read(WHOLE_BYTES + 1)
        if len(top) <= WHOLE_BYTES or path.suffix.lower() == ".xlsx":
            yield read_table(path, expect=expect)
            return
        found = chardet.detect(top, max_bytes=len(top), include_encodings=_ENCODINGS)["encoding"]
        encoding = "utf-8" if top.isascii() or not found else found  # ASCII fits nearly any
        keys, start = set(map(header_key, expect)), top.decode(encoding, "ignore")
        separator = max(",;\t|", key=lambda mark: _fit(path, start, mark, keys))
        with opener(path, "rt", encoding=encoding, newline="") as stream:
            rows, header = _rows(path, stream, separator), list[Row]()
            while part := list(islice(rows, CHUNK_ROWS)):
                table = _table(path, chain(header, part), keys, separator)
                header = [(0, list(table.header))]
                yield table
    except UnicodeError as error:
        raise InputError(f"{path} is not text in one encoding. Save it as UTF-8 text.") from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} is cut short or damaged ({error}).") from error


def _rows(path: Path, stream: IO[str], separator: str) -> Iterator[Row]:
    def lines() -> Iterator[str]:
        while text := stream.readline(LONGEST_LINE):
            if len(text) == LONGEST_LINE:
                raise csv.Error(f"it is longer than {LONGEST_LINE:,} characters")
            yield text

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        yield from ((reader.line_num, cells) for cells in reader if "".join(cells).strip())
    except csv.Error as error:
        raise InputError(f"{path}, near line {reader.line_num}: {error}.") from error
