"""Finding a user's files and getting their content, within limits."""

import gzip
import re
import unicodedata
import zipfile
import zlib
from pathlib import Path

from routeq.errors import InputError
from routeq.files import FilePath

MB = 1_000_000
TABLE_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".xlsx")
# Unicode, and what Windows saves in western and central Europe, in Cyrillic and in East Asia.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "cp949", "gb18030"),
)


def existing_file(path: FilePath) -> Path:
    """The path of a local file that can be read and has something in it."""
    if re.match(r"\w{2,}://", str(path)):
        raise InputError(f"{path} is a URL. Download the file, and give its path.")
    file = Path(path)
    try:
        if file.exists() and not file.is_file():
            raise InputError(f"{path} is a folder or a device. Name a file.")
        with file.open("rb") as stream:
            if not stream.read(1):
                raise InputError(f"{path} is empty.")
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the name and the folder.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    return file


def nodes_table(edges: Path) -> Path | None:
    """The table of nodes beside a table of edges: the same name, with `nodes` for `edges`."""
    named = re.fullmatch(r"(.*)(?:edges|links)(\..*)", edges.name.lower())
    if not named:
        return None
    names = [f"{named[1]}nodes{suffix}" for suffix in TABLE_SUFFIXES]
    found = sorted(file for file in edges.parent.iterdir() if file.name.lower() in names)
    found = [file for file in found if file.name.lower().endswith(named[2])] or found
    if len(found) > 1:
        raise InputError(f"Both {found[0]} and {found[1]} could hold the nodes. Keep one.")
    return existing_file(found[0]) if found else None


def check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{path} holds more than {limit // MB:,} MB, the limit for its kind of file. "
            "Cut it to the part that you need."
        )


def check_archive(path: Path, limit: int) -> list[str]:
    """The names in a zip archive, which must unpack to no more than `limit` bytes."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()), limit)
            return archive.namelist()
    except zipfile.BadZipFile as error:
        raise InputError(f"{path} is cut short, or is not a {path.suffix} file.") from error


def read_bytes(path: Path, limit: int) -> bytes:
    """A file's content, unpacked if its name ends in `.gz`."""
    check_size(path, path.stat().st_size, limit)
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    try:
        with gzip.open(path) as stream:
            content = stream.read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} is cut short, or is not a gzip file ({error}).") from error
    check_size(path, len(content), limit)
    return content


def read_text(path: Path, limit: int) -> str:
    """A file's text, in whichever encoding it was saved."""
    import chardet

    content = read_bytes(path, limit)
    found = chardet.detect(content, max_bytes=limit, include_encodings=_ENCODINGS)
    try:
        text = content.decode(found["encoding"] or "utf-8")
    except UnicodeError as error:
        raise InputError(f"{path} is not a text file. Save it as UTF-8 text.") from error
    if "\0" in text:
        raise InputError(f"{path} is damaged, or is not a text file. Save it as UTF-8 text.")
    return unicodedata.normalize("NFC", text)  # An id with an accent must match across files.
