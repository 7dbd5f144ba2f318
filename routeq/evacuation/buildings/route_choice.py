"""Which way each person takes, and when they think again."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property

import numpy as np

from routeq.evacuation.buildings.cognitive_maps import ALL_EXITS, CognitiveMap, CognitiveMaps
from routeq.evacuation.buildings.floor_fields import CostToGo, FloorFields
from routeq.evacuation.buildings.guidance import Guidance
from routeq.evacuation.buildings.problem import Building
from routeq.kernels.arrays import Counts, Flags, Floats
from routeq.kernels.crowd.choices import GAIN_M, Options, choose
from routeq.kernels.crowd.state import NONE, STRANDED, Scene

PATIENCE_S = 10.0  # between two changes of mind over a way that is still open
MOST_DODGES = 2  # changes of exit on account of queues
MOST_TRIES = 2  # at a side from which one is cut off, before searching cell by cell


class RouteChoice:
    """Each person's route and cognitive map, as they change during one run."""

    def __init__(self, building: Building, scene: Scene, knowledge: CognitiveMaps) -> None:
        self.building = building
        self.scene = scene
        self.knowledge = knowledge
        layout = building.layout
        count = len(scene.people)
        self.table = np.zeros(count, np.int64)
        self.exit = np.full(count, NONE)  # that each is heading for
        self.changes = np.zeros(count, np.int64)  # of that
        self.on_plan = np.zeros(count, bool)
        self._keeps_exit = np.zeros(count, bool)  # whatever the queues
        self._searched = np.zeros(count, bool)  # and keeps to the way found, while it is open
        self._search = Search(building, knowledge.fields)
        self._random = np.random.default_rng([building.seed, 6])
        self._settled_s = np.zeros(count)
        self._tries = Counter[tuple[int, int]]()  # by person and side
        self._latest_s = np.zeros(0)  # by leg of the plan
        sides = layout.sides.compartment, layout.sides.opening, knowledge.crossing_m
        self._options = Options(layout.compartment, layout.local, layout.first_side, *sides)

    def begin(self, guided: Flags, guidance: Guidance, entrance: Counts) -> None:
        """`entrance` is the exit that each knows, or -1 for all. An assigned one comes first."""
        building, knowledge = self.building, self.knowledge
        assigned = building.occupants.exit
        self._keeps_exit = guided & (guidance.source == "nearest_exit")
        exit = np.where(assigned >= 0, assigned, np.where(guided, NONE, entrance))
        told = guided & ~self._keeps_exit
        self.table = by_pair(
            lambda exit, told: knowledge.table(
                CognitiveMap(
                    (exit,) if exit >= 0 else ALL_EXITS, (), bool(told), building.usual_mobility
                )
            ),
            exit,
            told.astype(np.int64),
        )
        self.table = by_pair(knowledge.passed_on, self.table, building.occupants.mobility)
        takes_refuge = (guided & guidance.takes_refuge).astype(np.int64)
        self.table = by_pair(knowledge.taking_refuge, self.table, takes_refuge)
        first_legs = []
        exits = []
        latest = {}
        for route in guidance.routes:
            leg = NONE
            for side, latest_s in reversed(route):
                latest[leg := knowledge.fields.leg(side, leg)] = latest_s
            first_legs.append(leg)
            exits.append(building.layout.sides.exit[route[-1][0]])
        self._latest_s = np.zeros(max(latest, default=0) + 1)
        self._latest_s[list(latest)] = list(latest.values())
        self.on_plan = guided & (guidance.route >= 0)
        routes = guidance.route[self.on_plan]
        self.scene.people["leg"][self.on_plan] = np.array(first_legs, np.int64)[routes]
        self.exit[self.on_plan] = np.array(exits, np.int64)[routes]
        self.decide(np.flatnonzero(~self.on_plan))
        people = self.scene.people[told]
        misled = self._search.misled(people["node"], people["leg"])
        self._search_for(np.flatnonzero(told)[misled], 0.0)

    def think(self, walking: Counts, now_s: float) -> None:
        """Leave a plan that no longer holds, and weigh the ways out of a troubled compartment."""
        people, knowledge, fields = self.scene.people, self.knowledge, self.knowledge.fields
        leg = people["leg"][walking]
        node = people["node"][walking]
        fields.freshen(leg)
        cut_off = fields.at(leg, node) == np.inf
        lost = cut_off.copy()
        lost[cut_off] = self._is_lost(walking[cut_off], fields.records["side"][leg[cut_off]])
        if lost.any():
            self._search_for(walking[lost], now_s)
            walking, leg, node, cut_off = (one[~lost] for one in (walking, leg, node, cut_off))
        planned = self.on_plan[walking]
        if planned.any():
            exits = self.exit[walking]
            late = now_s > self._latest_s[leg * planned]
            spoiled = walking[planned & (cut_off | late | (self.scene.room[exits] < 1))]
            self.on_plan[spoiled] = False
            self.decide(spoiled)

        compartment = self.building.layout.compartment[node]
        troubled = knowledge.version[compartment] > 0
        restless = (troubled | people["queued"][walking]) & (self._settled_s[walking] <= now_s)
        restless &= ~self._searched[walking]
        unsure = np.flatnonzero(~planned & (cut_off | restless))
        if not len(unsure):
            return
        who = walking[unsure]
        before = fields.records["side"][leg[unsure]].astype(np.int64)
        sides = before.copy()
        fixed = (self.changes[who] >= MOST_DODGES) | self._keeps_exit[who]
        for keeps_exit in (False, True):
            if (alike := fixed == keeps_exit).any():
                sides[alike] = self._choose(who[alike], before[alike], keeps_exit=keeps_exit)
        moved = sides != before
        seen = troubled[unsure]
        self._settled_s[who[moved]] = now_s + PATIENCE_S
        # What has turned somebody away is kept, so that they do not come back to it.
        learners = moved & seen
        if learners.any():
            tables = self.table[who[learners]]
            tables = by_pair(knowledge.having_seen, tables, compartment[unsure[learners]])
            self.table[who[learners]] = tables
            sides[learners] = self._choose(who[learners], sides[learners])
        self._take(who[moved], sides[moved])

    def _is_lost(self, who: Counts, sides: Counts) -> Flags:
        """Count that each is cut off from a side. Whoever is so again would go to and fro."""
        tried = list(zip(who.tolist(), sides.tolist(), strict=True))
        self._tries.update(tried)
        again = np.array([self._tries[pair] >= MOST_TRIES for pair in tried], bool)
        return np.asarray(again | self._searched[who])

    def _search_for(self, who: Counts, now_s: float) -> None:
        """Send people by a way that is truly open: to an exit that they know, or else to any."""
        people = self.scene.people
        tables = self.table[who]
        for table in np.unique(tables).tolist():
            left = who[tables == table]
            own = self.knowledge.known[table]
            for known in dict.fromkeys([own, own._replace(exits=ALL_EXITS)]):
                legs, exits = self._search.ways(people["node"][left], known, now_s)
                people["leg"][left] = legs
                self._head_for(left[legs != NONE], exits[legs != NONE])
                if not len(left := left[legs == NONE]):
                    break
            people["state"][left] = STRANDED
        self.on_plan[who] = False
        self._searched[who] = True

    def trade(self, walking: Counts) -> None:
        """Where queues mingle, two on the plan swap routes if each is nearer the other's door.

        The doors keep their planned loads, and nobody stands in front of one, waiting for another.
        """
        people, fields = self.scene.people, self.knowledge.fields
        willing = self.on_plan[walking] & (self.changes[walking] < MOST_DODGES)
        who = self._random.permutation(walking[willing & people["queued"][walking]])
        compartment = self.building.layout.compartment[people["node"][who]]
        order = np.argsort(compartment, kind="stable")[: len(who) // 2 * 2].reshape(-1, 2)
        pairs = who[order[compartment[order[:, 0]] == compartment[order[:, 1]]]]
        node = people["node"][pairs]
        side = fields.records["side"][people["leg"][pairs]]
        own_m = fields.at(side, node).sum(axis=1)
        other_m = fields.at(side[:, ::-1], node).sum(axis=1)
        pairs = pairs[other_m + GAIN_M < own_m]
        self.changes[pairs] += self.exit[pairs] != self.exit[pairs[:, ::-1]]
        for held in (people["leg"], self.exit):
            held[pairs] = held[pairs[:, ::-1]]

    def decide(self, who: Counts) -> None:
        """Take the best way by one's table, whatever was meant before."""
        if len(who):
            self._take(who, self._choose(who, np.full(len(who), NONE)))

    def turn(self, who: Counts, sides: Counts, exits: Counts) -> None:
        """Make for other exits, each by a side if that is in one's own compartment."""
        if not len(who):
            return
        layout = self.building.layout
        self.table[who] = by_pair(
            lambda table, exit: self.knowledge.with_exits(table, (exit,)), self.table[who], exits
        )
        here = layout.sides.compartment[sides] == layout.compartment[self.scene.people["node"][who]]
        self._take(who, np.where(here, sides, self._choose(who, np.full(len(who), NONE))))

    def _choose(self, who: Counts, sides: Counts, *, keeps_exit: bool = False) -> Counts:
        knowledge = self.knowledge
        scene = self.scene
        sides = sides.copy()
        seen = knowledge.fields.records, knowledge.fields.values, scene.openings, scene.people
        choose(self._options, knowledge.tables, *seen, who, self.table, keeps_exit, sides)
        return sides

    def _take(self, who: Counts, sides: Counts) -> None:
        """Whoever knows no way searches, and is taken to find any exit that can be reached."""
        people, knowledge = self.scene.people, self.knowledge
        if (lost := sides == NONE).any():
            self.table[who[lost]] = self.widened(who[lost], ALL_EXITS)
            sides[lost] = self._choose(who[lost], sides[lost])
            people["state"][who[sides == NONE]] = STRANDED
            people["leg"][who[sides == NONE]] = NONE
            who = who[sides != NONE]
            sides = sides[sides != NONE]
        people["leg"][who] = by_pair(knowledge.leg, self.table[who], sides)
        knowledge.fields.freshen(people["leg"][who])
        self._searched[who] = False
        self._head_for(who, knowledge.tables.exit[self.table[who], sides])

    def _head_for(self, who: Counts, exits: Counts) -> None:
        self.changes[who] += (exits != self.exit[who]) & (self.exit[who] != NONE)
        self.exit[who] = exits

    def widened(self, who: Counts, exits: tuple[int, ...]) -> Counts:
        """The tables of people who keep what they have seen, and now know these exits."""
        tables = self.table[who]
        return by_pair(lambda table, _: self.knowledge.with_exits(table, exits), tables, tables)


def by_pair(function: Callable[[int, int], int], first: Counts, second: Counts) -> Counts:
    """Apply a function once to each distinct pair. `second` is never negative."""
    # Each pair is packed into one integer, which sorts far faster than rows do.
    pairs, which = np.unique(first.astype(np.int64) * 2**31 + second, return_inverse=True)
    return np.array([function(*divmod(pair, 2**31)) for pair in pairs.tolist()], np.int64)[which]


class Search:
    """The way out cell by cell, for those whom their cognitive map misleads.

    A map takes an opening as one place. Where a hazard divides an opening, the map may lead
    through the half from which there is no way on.
    """

    def __init__(self, building: Building, fields: FloorFields) -> None:
        self.building = building
        self.fields = fields

    @cached_property
    def _cost_to_go(self) -> CostToGo:
        return CostToGo(self.building)

    def ways(self, nodes: Counts, known: CognitiveMap, now_s: float) -> tuple[Counts, Counts]:
        """By node: the first leg of its best way to a known exit, and that exit; or -1."""
        fields, layout = self.fields, self.building.layout
        steps = layout.steps
        exit_of = np.append(layout.sides.exit, NONE)
        is_open = fields.shut_s > now_s
        if known.exits:
            is_open &= np.isin(exit_of[steps.side], (NONE, *known.exits))
        cost: Floats = np.where(
            is_open, self._cost_to_go.time_s * fields.weight[steps.head], np.inf
        )
        cost += np.append(known.toll_m(self.building), 0)[steps.side] / self.building.usual_m_s
        next_step = self._cost_to_go.next_steps(cost)
        first_leg: dict[tuple[int, ...], int] = {}
        found = np.full((2, len(nodes)), NONE)
        for index, node in enumerate(nodes.tolist()):
            sides = self._sides_from(node, next_step)
            if sides not in first_leg:
                first_leg[sides] = fields.chain(sides)
            found[:, index] = first_leg[sides], exit_of[sides[-1] if sides else NONE]
        return found[0], found[1]

    def _sides_from(self, node: int, next_step: Counts) -> tuple[int, ...]:
        steps = self.building.layout.steps
        sides = []
        while (step := next_step.item(node)) != NONE:
            if (side := steps.side.item(step)) != NONE:
                sides.append(side)
            if steps.head[step] == node:  # the step out of the building
                break
            node = steps.head.item(step)
        return tuple(sides)

    def misled(self, nodes: Counts, first_legs: Counts) -> Flags:
        """By node: whether its chain of legs cannot be walked to the end, as things stand."""
        fields, layout = self.fields, self.building.layout
        found = np.zeros(len(nodes), bool)
        shut = fields.shut_s[layout.sides.steps] <= fields.now_s
        starts = layout.sides.first_step[:-1]
        divided = np.maximum.reduceat(shut, starts) > np.minimum.reduceat(shut, starts)
        if not divided.any():
            return found
        strict = FloorFields(layout, fields.shut_s, fields.weight, fields.now_s, dead_end_m=np.inf)
        for leg in np.unique(first_legs[first_legs != NONE]).tolist():
            if divided[list(sides := fields.sides_of(leg))].any():
                own = first_legs == leg
                found[own] = strict.at(np.array(strict.chain(sides)), nodes[own]) == np.inf
        return found
