"""The state file and the time of departure, for the commands that use what was learned."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from routeq.cli.options import reading
from routeq.errors import InputError

if TYPE_CHECKING:
    from routeq.routing.router import Router

StateFile = Annotated[
    Path | None,
    Option(
        "--state",
        metavar="FILE",
        help="Learned times and closures. The default is NETWORK.MODE.state.",
    ),
]
Depart = Annotated[
    str | None,
    Option("--depart", metavar="TIME", help="Such as '2025-01-31 08:00', in local time there."),
]


def open_with_state(
    file: Path,
    state: Path | None,
    *,
    mode: str | None,
    weight: str = "time",
    create: bool = False,
    settings: list[str] | None = None,
) -> "Router":
    """A router with the state named, or else the one beside its network if there is one."""
    from routeq.network.cache import open_network
    from routeq.routing.router import Router
    from routeq.routing.state.database import default_state

    if state and not create and not state.exists():  # a slip would otherwise drop every closure
        raise InputError(f"There is no state file {state}. `routeq learn` makes one.")
    network = open_network(file, mode, **reading(settings))
    state = state or default_state(file, network.mode)
    return Router(network, weight, state=state if create or state.exists() else None)


def departure(text: str | None, router: "Router") -> float | None:
    if text is None:
        return None
    from dateutil.tz import tzlocal

    from routeq.readers.dates import shows_day_first, unix_seconds

    text, zone = text.strip(), router.learner.model.zone or tzlocal()
    try:
        return unix_seconds(text, day_first=shows_day_first([text]), zone=zone)
    except ValueError as error:
        raise InputError(f"--depart {text!r} {error}") from None
