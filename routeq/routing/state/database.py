"""The state file: one SQLite database. Node ids are text, and times are Unix seconds.

about           JSON values, for the network's identity and the service's plan
edges           `rank` tells parallel edges apart. `record` holds the little-endian floats of
                `RECORD` in kernels/travel_time/records.py
closures        A road's `tail` and `head`, or an area's `shape` as WKB. An area's `head` is
                null, or its `Footprint` in areas.py as JSON
events          Drift alarms
recent          The latest trips, which `edges` does not hold yet
outcomes        The ends of the latest trips, with their times by road and as taken
trips, batches  A digest of each, to recognise repeats
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from routeq.errors import StateError
from routeq.files import FilePath
from routeq.modes import Mode
from routeq.routing.state.connection import Connection

FORMAT = 2
FIRST_FORMAT = 1
APPLICATION_ID = int.from_bytes(b"rteq")

_ADDED_IN_FORMAT_2 = (
    "outcomes (start_x REAL, start_y REAL, goal_x REAL, goal_y REAL, road_s REAL, taken_s REAL)",
    "recent (revision INTEGER PRIMARY KEY, edges TEXT, times BLOB)",
)
_TABLES = (
    "about (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "edges (tail TEXT, head TEXT, rank INTEGER, length_m REAL, revision INTEGER, record BLOB,"
    " PRIMARY KEY (tail, head, rank))",
    "closures (id TEXT PRIMARY KEY, until REAL, tail TEXT, head TEXT, shape BLOB)",
    "events (time REAL, street TEXT, tail TEXT, head TEXT, earlier_s REAL, recent_s REAL)",
    "trips (digest INTEGER UNIQUE)",
    "batches (digest INTEGER UNIQUE)",
)


def default_state(network_file: FilePath, mode: Mode) -> Path:
    """Where the command line keeps a network's state: beside it, one file for each mode."""
    return Path(f"{Path(network_file)}.{mode}.state")


class StateDatabase:
    """The state's tables.

    Args:
        path: The file, which the first write creates, or None to keep them in memory.
    """

    def __init__(self, path: FilePath | None) -> None:
        self.path = None if path is None else Path(path).absolute()
        self._connection: Connection | None = None
        self._version_read = None
        self.format = FORMAT  # as of the latest transaction
        # Within a transaction: whether it began with no tables, and whether `has_news` held.
        self.is_new = self.is_unread = self._is_blank = True

    def __del__(self) -> None:
        if getattr(self, "_connection", None):
            self._database.close()

    def has_news(self) -> bool:
        """Whether another process has written since the last transaction."""
        if self.path is None:
            return False
        with self._explained("read"):
            self._check_connection()
            if self._connection is None:
                return self.path.exists()
            return bool(self._pragma("data_version") != self._version_read)

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[None]:
        """Run a block as one transaction: all of its writes reach the disk, or none.

        Args:
            write: Whether the block writes.

        Raises:
            StateError: The file cannot be read or written, is damaged, or has another format.
        """
        with self._explained("write" if write else "read"):
            self._check_connection()
            if write:
                self.require_file()
            if write and self.path and self._connection is None:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            with self._database as database:
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                self._is_blank = not self._check_format()
                self._connected.note_files()
                version = self._pragma("data_version")
                self.is_new = self._is_blank
                self.is_unread = version != self._version_read
                if write and self._is_blank:
                    self._create()
                yield
                if write:
                    self.require_file()
                elif self._connected.is_outdated():
                    raise StateError(f"{self.path} changed while it was read. Try again.")
            self._version_read = version

    def require_file(self) -> None:
        """Make sure that what is written would be found again at the path.

        Raises:
            StateError: If the file or its log has been deleted, moved or replaced.
        """
        if self._connection and (lost := self._connection.lost_file()):
            raise StateError(
                f"{lost} was deleted, moved or replaced while in use as the state, so no change "
                "can be kept. Move it back, or note the closures in force and start again."
            )

    def log_ahead(self) -> None:
        """Turn on write-ahead logging, so that readers never wait. This creates the file."""
        with self._explained("write"):
            if self.path:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            self._pragma("journal_mode = WAL")
            self._pragma("schema_version")  # opens the log
            self._connected.note_files()

    def mark_upgraded(self) -> None:
        """Give the file today's tables and format number, once its rows have that format."""
        for table in _ADDED_IN_FORMAT_2:
            self._database.execute(f"CREATE TABLE {table}")
        self._database.execute(f"PRAGMA user_version = {FORMAT}")
        self.format = FORMAT

    def read_again(self) -> None:
        """Make the next transaction treat everything in the file as unread."""
        self._version_read = None

    def rows(self, query: str, *values: Any) -> list[Any]:
        """Run a query with values for its `?` marks. A file with no tables gives no rows."""
        return [] if self._is_blank else self._database.execute(query, values).fetchall()

    def put(self, table: str, rows: Iterable[Sequence[Any]], *, keep: int | None = None) -> None:
        """Add or replace rows.

        Args:
            table: The table's name.
            rows: A value for each of its columns.
            keep: How many of the latest rows stay. By default, all.
        """
        if rows := list(rows):
            marks = ", ".join("?" * len(rows[0]))
            self._database.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({marks})", rows)
            if keep:
                newest = f"SELECT max(rowid) FROM {table}"
                self.rows(f"DELETE FROM {table} WHERE rowid <= ({newest}) - ?", keep)

    def put_edges(self, rows: Iterable[Sequence[Any]]) -> None:
        """Add or replace rows of `edges`, in place, which writes fewer pages than `put`."""
        self._database.executemany(
            "INSERT INTO edges VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (tail, head, rank) DO UPDATE"
            " SET length_m = excluded.length_m, revision = excluded.revision,"
            " record = excluded.record",
            rows,
        )

    def about(self) -> dict[str, Any]:
        """Read all the facts in the table `about`, by name."""
        return {key: json.loads(value) for key, value in self.rows("SELECT * FROM about")}

    def note(self, **facts: Any) -> None:
        """Write facts to the table `about`, as JSON."""
        self.put("about", ((key, json.dumps(value)) for key, value in facts.items()))

    def damaged(self, fault: object) -> StateError:
        """Make the error for a file that cannot be understood, which names the fault."""
        return StateError(
            f"{self.path} is damaged, or is no routeq state file ({fault}). It was left as it is. "
            "Name another file, or restore a copy."
        )

    @property
    def _connected(self) -> Connection:
        if self._connection is None:
            self._connection = Connection(self.path)
        return self._connection

    @property
    def _database(self) -> sqlite3.Connection:
        return self._connected.database

    def _check_connection(self) -> None:
        """Answers from a file that another has replaced would miss the closures in that one."""
        if self._connection is None:
            return
        if self._connection.is_replaced():
            self.require_file()
        if self._connection.is_outdated():
            self._database.close()
            self._connection = None
            self.read_again()

    def _pragma(self, name: str) -> Any:
        return self._database.execute(f"PRAGMA {name}").fetchone()[0]

    def _check_format(self) -> bool:
        """Whether the tables exist."""
        if self._pragma("application_id") != APPLICATION_ID:
            if self._pragma("schema_version"):
                raise self.damaged("it is another program's database")
            return False
        self.format = self._pragma("user_version")
        if not FIRST_FORMAT <= self.format <= FORMAT:
            raise StateError(
                f"{self.path} has state format {self.format}, and this routeq reads formats up to "
                f"{FORMAT}. Upgrade routeq."
            )
        return True

    def _create(self) -> None:
        for table in _TABLES:
            self._database.execute(f"CREATE TABLE {table}")
        self._database.execute("CREATE INDEX edges_by_revision ON edges (revision)")
        self._database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        self.mark_upgraded()
        self._is_blank = False

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise StateError(
                f"Cannot {verb} the state file {self.path}: {error}. Nothing was changed."
            ) from error
        except sqlite3.DatabaseError as error:
            raise self.damaged(error) from error
