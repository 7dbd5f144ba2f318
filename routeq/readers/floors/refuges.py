"""How a plan marks a refuge. This is on the path of a cached open, so it is light."""

import re
from collections.abc import Mapping

from routeq.readers.spelling import words_of

_REFUGE = re.compile("refug[ei]|rescue ?assist|area ?of ?rescue")
YES = ("true", "yes", "1", "1.0")  # as a property
REFUGE_KEYS = ("shelter", "refuge")
REFUGE = (("shelter", "true"),)  # the properties of an exit whose layer or kind calls it one


def names_refuge(name: str) -> bool:
    """Whether an exit's name, kind or layer says that people stay there, in the building."""
    return bool(_REFUGE.search(words_of(name)))


def marks_refuge(properties: Mapping[str, str]) -> bool:
    """Whether an exit's properties say so."""
    return any(properties.get(key, "").lower() in YES for key in REFUGE_KEYS)
