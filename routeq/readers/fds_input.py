"""What only the input of an FDS run says about its slices."""

import re
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from routeq.readers.source import MB, check_file

MAX_BYTES = 200 * MB  # of the input, and of the .smv file
# FDS's defaults.
_VISIBILITY_FACTOR = 3.0
_SOOT_M2_KG = 8700.0


class SootOptics(NamedTuple):
    """The constants by which visibility and soot's density give extinction."""

    visibility_factor: float  # 8 for lit signs, which are seen farther
    soot_m2_kg: float
    file: Path | None  # the input, if it was found


def input_file(results: Path) -> Path | None:
    """Find the input of a run, beside its results. FDS names those by CHID, and not after it.

    Args:
        results: The `.smv` file.

    Returns:
        The file that it names, or else one of its own stem, or else one with its CHID, or None.

    Raises:
        InputError: If a file is too large.
    """
    named = re.findall(r"(?m)^INPF\s*\n(.*)", _text(results))
    # The run may have been made in any folder, on any system.
    files = [results.parent / PureWindowsPath(name.strip()).name for name in named]
    if found := next(filter(Path.is_file, [*files, results.with_suffix(".fds")]), None):
        return found
    chid = re.compile(rf"""(?i)\bCHID\s*=\s*['"]{re.escape(results.stem)}['"]""")
    inputs = filter(Path.is_file, sorted(results.parent.glob("*.[fF][dD][sS]")))
    return next((file for file in inputs if chid.search(_text(file))), None)


def soot_optics(results: Path) -> SootOptics:
    """Read a run's constants. Of several values, the one that means most smoke counts.

    Args:
        results: The `.smv` file.

    Returns:
        What its input states, and otherwise FDS's defaults.

    Raises:
        InputError: If a file is too large.
    """
    file = input_file(results)
    text = _text(file).upper() if file else ""

    def stated(key: str) -> list[float]:
        found = re.findall(rf"{key}\s*=\s*\+?((?:\d+\.?\d*|\.\d+)(?:[ED][-+]?\d+)?)", text)
        return [float(number.replace("D", "E")) for number in found]

    return SootOptics(
        max(stated("VISIBILITY_FACTOR"), default=_VISIBILITY_FACTOR),
        max([_SOOT_M2_KG, *stated("MASS_EXTINCTION_COEFFICIENT")]),  # which any species may have
        file,
    )


def _text(file: Path) -> str:
    check_file(file, MAX_BYTES)
    return file.read_text("utf-8", errors="replace")
