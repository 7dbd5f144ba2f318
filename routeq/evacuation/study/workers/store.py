"""Finished runs on disk: a SQLite file for each kit, with a row of JSON for each job."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from routeq.errors import InputError
from routeq.network.cache import cache_folder

KEPT_FILES = 200  # the most recently used


class Store:
    def __init__(self, key: str) -> None:
        self.path = cache_folder() / "studies" / f"{key}.sqlite"
        with self._explained():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch()
            self._database = sqlite3.connect(self.path, timeout=60, isolation_level=None)
            self._database.execute("CREATE TABLE IF NOT EXISTS runs (job PRIMARY KEY, record)")
        with suppress(OSError):  # another study may be clearing up too
            files = sorted(self.path.parent.glob("*.sqlite"), key=os.path.getmtime)
            for old in files[:-KEPT_FILES]:
                old.unlink()

    def get(self, job: str) -> str | None:
        with self._explained():
            row = self._database.execute("SELECT record FROM runs WHERE job = ?", [job]).fetchone()
        return str(row[0]) if row else None

    def put(self, job: str, record: str) -> None:
        with self._explained():
            self._database.execute("REPLACE INTO runs VALUES (?, ?)", [job, record])

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"Cannot keep the study's runs in {self.path}: {error}. Delete the file if it is "
                "damaged, or set ROUTEQ_CACHE to a folder that can be written and has room."
            ) from error
