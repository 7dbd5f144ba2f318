"""Writing files so that a reader finds the old content or the new, never a part."""

import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from routeq.errors import InputError

FilePath = str | os.PathLike[str]


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a draft's path, with the same suffixes, that becomes `path` if the block succeeds."""
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(4)}.{target.name}")
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_text(path: FilePath, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


@contextmanager
def replacing_together(folder: FilePath, names: Sequence[str]) -> Iterator[Path]:
    """Yield a folder for drafts with these names. All of them move into `folder`, or none."""
    target = Path(folder)
    try:
        target.mkdir(parents=True, exist_ok=True)
        for name in names:
            if (target / name).exists() and not (target / name).is_file():
                raise InputError(f"Cannot write {target / name}: it is a folder or a device.")
        with TemporaryDirectory(prefix=".", dir=target) as scratch:
            drafts, old = Path(scratch), Path(mkdtemp(dir=scratch))
            yield drafts
            # The old files all leave first, so that not even a killed process leaves a mixture.
            moves = [(target / name, old / name) for name in names if (target / name).exists()]
            moves += [(drafts / name, target / name) for name in names]
            with ExitStack() as undo:
                for source, destination in moves:
                    source.replace(destination)
                    undo.callback(destination.replace, source)
                undo.pop_all()
    except OSError as error:
        why = "it is a file" if target.is_file() else error.strerror or error
        raise InputError(f"Cannot write into the folder {folder}: {why}.") from error
