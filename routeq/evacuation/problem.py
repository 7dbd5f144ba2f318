"""A scenario placed on its network: plain arrays that can be pickled, and name no file."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple, get_args

import numpy as np

from routeq.geo import Shape
from routeq.kernels.arrays import Counts, Flags, Floats, Indices
from routeq.kernels.traffic.junctions import Junctions, plain_junctions
from routeq.learning.queue_model import NEWS_S
from routeq.learning.values import Ends
from routeq.network.network import Network
from routeq.network.snapping import SnappedPoint

Category = Literal["trapped", "overcome", "unsheltered", "unplaced"]
CATEGORIES: tuple[Category, ...] = get_args(Category)
RouteArrays = tuple[
    Indices, Counts, Counts
]  # their edges in one array, each one's start and length
Windows = tuple[tuple[float, float], ...]  # from when until when, in order
NO_ZONE = "Outside the zones"
ROOM_TO_WAIT = 20  # vehicles, on the streets round a junction. We assume it.
LATEST_DATED_S = 365 * 86_400


class Exit(NamedTuple):
    """An exit or a shelter. Whoever reaches one of its nodes while it has room is safe."""

    name: str
    nodes: Indices
    xy: tuple[float, float] | None
    capacity: float = np.inf  # people
    unused: str = ""  # why nobody may be sent there, if so
    last_stretch_s: float = 0.0  # from its node to where it really is
    cut_off_s: float = np.inf  # when the hazard reaches that stretch
    spots: tuple[
        tuple[int, SnappedPoint], ...
    ] = ()  # for each node with such a stretch, where it leads
    leaves_zone: bool = False  # It is no place to go to, but a road out of the zone.
    flow_per_h: float = np.inf  # the people that it lets in
    given_as: str = ""  # what the scenario calls it, which may be only a position or an id
    waits: Windows = ()  # in which closures bar its last stretch
    reached_s: float = np.inf  # when the hazard reaches the place itself
    lanes: tuple[int, ...] = ()  # the whole map's edges of its last stretches, if each has one
    street_per_h: float = np.inf  # the people whom those pass


def usable_nodes(exits: Iterable[Exit]) -> Indices:
    """The nodes of the exits that people may be sent to."""
    return np.concatenate([exit.nodes[: 0 if exit.unused else None] for exit in exits])


class Doorstep(NamedTuple):
    """A home between junctions, at which a vehicle is to call."""

    spot: SnappedPoint
    access_s: float  # to its node
    unsafe_s: float  # when the hazard cuts that way
    waits: Windows  # in which closures bar it


class BusStart(NamedTuple):
    """How the vehicles of one depot get onto the roads."""

    xy: tuple[float, float] | None
    node: int
    leave_s: float
    there_s: float  # at the node. Infinite if they are cut off


class AgencyZone(NamedTuple):
    """A zone that the scenario names, as an agency has drawn it."""

    name: str
    shape: Shape
    order_s: float  # when its people are told to leave
    exit: str  # the name of the one that the agency gives them, or ""


class Loss(NamedTuple):
    """People who are not safe: how many, why, and where they are."""

    category: Category
    reason: str
    people: int
    place: str
    xy: tuple[float, float] | None


class Assumption(NamedTuple):
    """Something that a result rests on, and where its value comes from."""

    subject: str
    value: str
    source: str


class Outline(NamedTuple):
    """An area that is unsafe from a time on, for drawing."""

    from_s: float
    shape: Shape


class RoadsBeyond(NamedTuple):
    """The roads beyond a zone's rim, along which those who have left it go on."""

    roads: Flags  # by edge
    goals: Ends  # where they leave the simulation
    is_beyond: Flags  # by node: too far off to be simulated
    usual_routes: RouteArrays  # by exit; empty for one that is no road out


class RoadChanges(NamedTuple):
    """The edges that change at set times, and their state in each stage between those times."""

    edges: Indices  # in order
    from_s: Floats  # by stage, from 0
    # By stage and one of `edges`, as are the rest: when it opens. 0 if open, and inf if never.
    opens_s: Floats
    time_s: Floats
    storage: Floats
    approaches: np.ndarray  # as in `Junctions`

    def stage_at(self, at_s: Floats | float) -> Counts:
        """The stage that each time falls in."""
        return np.asarray(self.from_s.searchsorted(at_s, "right") - 1)

    def trip_s(self, known_s: float, now: float) -> Floats:
        """How long each edge takes with any wait from now on, by what was so at an earlier time."""
        stage = self.stage_at(known_s)
        return np.asarray(self.time_s[stage] + np.maximum(self.opens_s[stage] - now, 0))

    @property
    def shuts_for_good_s(self) -> Floats:
        """When each edge does, or inf."""
        since_s = np.where(np.isinf(self.opens_s), self.from_s[:, None], np.inf)
        return np.asarray(since_s.min(axis=0))


class Barrier(NamedTuple):
    """Roads that are shut for a time, and are no hazard."""

    edges: Flags
    area: Shape  # if it is not empty, they are shut only there
    from_s: float = 0.0
    until_s: float = np.inf

    def holds_at(self, at_s: float) -> bool:
        """Whether they are shut at a time."""
        return self.from_s <= at_s < self.until_s


class OtherTraffic(NamedTuple):
    """Travellers who take their share of the roads, but are not among the people."""

    routes: RouteArrays  # the usual ones
    origin: Indices  # by route, as is the next
    guide: Counts  # what its travellers steer by
    route: Counts  # by traveller, as is the next
    depart_s: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Placement:
    """A scenario's people, exits and hazard on a network, in either setting.

    Times count from the order to leave. A traveller is a vehicle, or one person on foot.
    """

    setting_name: ClassVar[str]  # which `Setting` solves it

    network: Network
    time_s: Floats  # by edge, with no queue
    unsafe_s: Floats  # by edge: when everyone must be off it. 0 if closed, inf if never
    node_unsafe_s: Floats  # by node: when the hazard overcomes whoever is still there
    origins: Indices  # the nodes where people start, in order
    first_person: Counts  # by origin, into the next two
    ready_s: Floats  # by person, rising within an origin: the end of the delay
    pace: Floats  # by person: the factor on `time_s`
    exits: tuple[Exit, ...]
    people_per_vehicle: float = 1.0
    margin_s: float = 0.0
    compliance: float = 1.0
    seed: int = 0
    lost: tuple[Loss, ...] = ()  # those who could not be put on a node
    access_s: Floats | float = 0.0  # by node: the longest way to it from a home, part of `ready_s`
    leave_home_by_s: Floats | float = np.inf  # by node, if the hazard cuts such a way sooner
    home_slack_s: Floats | float = np.inf  # by person: how long before that they are through
    home_unsafe_s: Floats | float = np.inf  # by person: when that is, if it is before their node
    left_out: int = 0  # people who must leave, but live outside the plan's area
    outlines: tuple[Outline, ...] = ()
    zone: Shape | None = None
    zones: tuple[AgencyZone, ...] = ()
    # By person, if there are zones: an index of them, or their number for somebody in none.
    zone_of: Counts = field(default_factory=lambda: np.zeros(0, np.int64))
    # By person, on streets: which of the scenario's `people` they come from.
    entry_of: Counts = field(default_factory=lambda: np.zeros(0, np.int64))
    doors: tuple[Doorstep, ...] = ()  # if the people are fetched
    door_of: Counts | int = -1  # by person: an index of those, or -1 for somebody at a node
    occupancy: Floats | None = None  # by origin, where `people_per_vehicle` is only their mean
    # With these, every other array by edge holds the best that the edge ever is.
    road_changes: RoadChanges | None = None
    barriers: tuple[Barrier, ...] = ()
    slowed: Floats | None = None  # by edge: the most by which the scenario multiplies its time
    # Rows of an edge, and one whose lanes contraflow gives it.
    taken_over: Counts = field(default_factory=lambda: np.zeros((0, 2), np.int64))
    assumptions: tuple[Assumption, ...] = ()
    assumed_capacities: int = 0  # edges
    name: str = ""
    start: datetime | None = None  # of second 0, if the scenario says

    def __repr__(self) -> str:
        sizes = f"{len(self.ready_s):,} people, {len(self.exits)} exits"
        return f"{type(self).__name__}({sizes}, {self.network})"

    @cached_property
    def people(self) -> Counts:
        """By origin."""
        return np.diff(self.first_person)

    @cached_property
    def slowest_pace(self) -> Floats:
        """By origin."""
        return np.maximum.reduceat(self.pace, self.first_person[:-1])

    @cached_property
    def main_zone(self) -> Counts:
        """By origin: the `zone_of` most of its people."""
        if not self.zones:
            return np.zeros(len(self.origins), np.int64)
        count = len(self.zones) + 1
        origin = np.repeat(np.arange(len(self.origins)), self.people)
        pairs, people = np.unique(origin * count + self.zone_of, return_counts=True)
        origin, zone = np.divmod(pairs[np.argsort(-people, kind="stable")], count)
        return np.asarray(zone[np.unique(origin, return_index=True)[1]])

    @cached_property
    def order_s(self) -> Floats:
        """By origin: when its `main_zone` is ordered out."""
        return np.array([*(zone.order_s for zone in self.zones), 0.0])[self.main_zone]

    @cached_property
    def start_states(self) -> Indices:
        """By origin."""
        return self.network.moves.first_state[self.origins]

    @cached_property
    def room(self) -> Floats:
        """By exit: the people that it can take."""
        return np.array([0.0 if exit.unused else exit.capacity for exit in self.exits])

    @cached_property
    def exit_person_s(self) -> Floats:
        """By exit: how long it takes to let one person in."""
        return np.array([3600 / min(one.flow_per_h, one.street_per_h) for one in self.exits], float)

    @cached_property
    def last_stretch_s(self) -> Floats:
        """By exit."""
        return np.array([exit.last_stretch_s for exit in self.exits], float)

    @cached_property
    def reach_by_s(self) -> Floats:
        """By exit: when the slowest must be at its node, to cross the last stretch in time."""
        cut_off_s = np.array([exit.cut_off_s for exit in self.exits], float)
        return np.asarray(cut_off_s - self.pace.max(initial=0) * self.last_stretch_s)

    @cached_property
    def exit_waits(self) -> tuple[tuple[int, float, float], ...]:
        """An exit, and from when until when a closure holds the slowest at its node. In order."""
        lead_s = (self.pace.max(initial=1) * self.last_stretch_s).tolist()
        return tuple(
            (index, from_s - lead_s[index], until_s)
            for index, exit in enumerate(self.exits)
            for from_s, until_s in exit.waits
        )

    def exit_opens_s(self, known_s: float) -> Floats:
        """By exit: when the wait that holds at a time ends, or 0 if none does."""
        opens_s = np.zeros(len(self.exits))
        for exit, from_s, until_s in self.exit_waits:
            if from_s <= max(known_s, opens_s[exit]) < until_s:
                opens_s[exit] = until_s
        return opens_s

    @cached_property
    def goals(self) -> tuple[Indices, Counts]:
        """Every state at an exit, and which exit that is."""
        first = self.network.moves.first_state.tolist()
        pairs = [
            (state, index)
            for index, exit in enumerate(self.exits)
            for node in exit.nodes.tolist()
            for state in range(first[node], first[node + 1])
        ]
        states, exits = np.array(pairs, np.int64).reshape(-1, 2).T
        return states.astype(np.uint32), exits.copy()

    def origin_at(self, nodes: Indices) -> Counts:
        """The index of the origin at each of these nodes."""
        return np.searchsorted(self.origins, nodes)

    def occupancy_at(self, nodes: Indices) -> Floats | float:
        """The people in a vehicle that sets out from each of some origins."""
        if self.occupancy is None:
            return self.people_per_vehicle
        return self.occupancy[self.origin_at(nodes)]

    def clock(self, seconds: float) -> datetime | None:
        """The date and time so long after the order, if the start is known."""
        if self.start is None or not seconds < LATEST_DATED_S:
            return None
        # Adding to a local time would be an hour out after the clocks change.
        return (self.start.astimezone(UTC) + timedelta(seconds=seconds)).astimezone(
            self.start.tzinfo
        )

    def open_time_s(self, at_s: float = 0.0) -> Floats:
        """By edge: its time, or infinity if it is closed by then."""
        return np.where(self.unsafe_s > at_s, self.time_s, np.inf)

    def ready_by(self, when_s: Floats) -> Counts:
        """By origin: how many are ready by its own time."""
        ready = self.ready_s <= np.repeat(when_s, self.people)
        return np.add.reduceat(ready, self.first_person[:-1], dtype=np.int64)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Problem(Placement):
    """A flow problem: a placement on edges of limited capacity, which the planner can solve.

    Streets are one as they stand. A building makes one of its doors, stairs and exits.
    """

    setting_name: ClassVar[str] = "streets"

    capacity_per_s: Floats  # by edge, in travellers: the most, with no rival at its junction
    storage: Floats  # by edge: the travellers that fit on it
    junctions: Junctions | None = None  # if they limit an edge by more than `capacity_per_s`
    onward: RoadsBeyond | None = None
    others: OtherTraffic | None = None
    bus_starts: tuple[BusStart, ...] = ()  # by `[[buses]]`
    has_buses: bool = False  # among those others, so that each run must note its queues for them
    news_s: float = NEWS_S

    @cached_property
    def wait_by_s(self) -> Floats:
        """By person: their `home_unsafe_s` if their car has no room to wait at its node, or inf."""
        unsafe_s = np.broadcast_to(self.home_unsafe_s, len(self.ready_s))
        if not (self.network.mode.motorised and np.isfinite(self.home_unsafe_s).any()):
            return np.broadcast_to(np.inf, len(self.ready_s))
        # Whoever is still in a queue is at its back, so the last are those that there is room for.
        so_far = np.cumsum(unsafe_s < np.inf)
        behind: Counts = np.repeat(so_far[self.first_person[1:] - 1], self.people) - so_far
        room = ROOM_TO_WAIT * self.occupancy_at(np.repeat(self.origins, self.people))
        return np.where(behind >= room, unsafe_s, np.inf)

    def idle_junctions(self) -> Junctions:
        """The junctions with no traffic yet, for the caller to add its flows to."""
        if self.junctions is None:
            return plain_junctions(self.capacity_per_s)
        # As bytes, since numpy copies padded records field by field.
        return Junctions(*(own.view(np.uint8).copy().view(own.dtype) for own in self.junctions))


def with_deadlines(problem: Problem, changes: RoadChanges | None) -> Problem:
    """The same problem, in which a road that shuts for good must have been entered by then."""
    if not changes:
        return problem
    edges = changes.edges
    unsafe_s = problem.unsafe_s.copy()
    through_s = problem.time_s[edges] * problem.pace.min(initial=1.0)
    unsafe_s[edges] = np.minimum(unsafe_s[edges], changes.shuts_for_good_s + through_s - 1e-3)
    return replace(problem, unsafe_s=unsafe_s)
