"""The house colours. Those in one series stay apart for colour-blind readers."""

INK = "#1f2933"
MUTED = "#66727f"
RULE = "#dfe3e8"
WALL = "#46515d"
FLOOR = "#ffffff"
ROUTE = "#1859c9"
EXIT = "#0b8043"
HAZARD = "#d92d20"
CUT_OFF = "#8e44ad"
PALE_CUT_OFF = "#cdb0e0"

SERIES = (ROUTE, "#e08a00", "#009e73", "#c2529b", "#3aa6dd", "#8a5a2b", "#6b5bd2", MUTED)

# From near to far. Floors take pale tints, which arrows and names can be read over.
RAMP = ("#1a9c8a", "#5cb874", "#a9c653", "#e6c440", "#f0a03c", "#e0744a", "#b9505e")
PALE_RAMP = ("#bfe6dc", "#d5edcb", "#ecf3bf", "#fdf0b3", "#fddca4", "#f9c19c", "#eda5a0")


def series(index: int) -> str:
    return SERIES[index % len(SERIES)]
