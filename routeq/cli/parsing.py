"""What typer lacks: lists after an option, negative coordinates, and groups of options."""

import re
from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass
from functools import wraps
from inspect import Signature, signature
from typing import Any

_TAKE_SEVERAL = ("--to", "--from")
_NEGATIVE = re.compile(r"-\.?\d")


def as_parser_expects(arguments: Sequence[str]) -> list[str]:
    """Spell `--to A B` as `--to A --to B`, and keep -30.03,-51.23 from looking like an option."""
    spelled: list[str] = []
    listing = None
    for index, argument in enumerate(arguments):
        if argument == "--":
            return [*spelled, *arguments[index:]]
        if _NEGATIVE.match(argument):
            argument = " " + argument  # places and numbers ignore the space
        if argument.startswith("-"):
            name = argument.partition("=")[0]
            listing = name if name in _TAKE_SEVERAL else None
        elif listing and spelled[-1] != listing:
            spelled.append(listing)
        spelled.append(argument)
    return spelled


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a parameter that is a dataclass stand for the options that are its fields."""
    own = signature(command).parameters.values()
    groups: dict[str, Any] = {p.name: p.annotation for p in own if is_dataclass(p.annotation)}
    flat = [
        each.replace(kind=each.KEYWORD_ONLY)
        for p in own
        for each in (signature(p.annotation).parameters.values() if p.name in groups else [p])
    ]

    @wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    run.__signature__ = Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run
