"""The sample maps that ship with routeq."""

from pathlib import Path

from routeq.errors import InputError

_PACKAGE = Path(__file__).parent
# A wheel holds the samples inside the package; a checkout, beside it.
FOLDER = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent / "data"


def sample(name: str) -> Path:
    """The path of a sample, such as `office.txt`."""
    path = FOLDER / name
    if not path.is_file():
        known = ", ".join(
            sorted(p.name for p in FOLDER.glob("*") if p.suffix not in (".md", ".py"))
        )
        raise InputError(f"There is no sample {name!r}. Choose from {known}.")
    return path
