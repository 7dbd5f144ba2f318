"""A building as one graph, with the attributes that docs/graphs.md lists."""

import math
import re
from itertools import count, cycle
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import shapely

from routeq.errors import InputError
from routeq.geo import Shape
from routeq.modes import LINKS, Mode
from routeq.readers.floors.cutting import Cells, cut
from routeq.readers.floors.door_widths import stated_width_m, with_doors_narrowed
from routeq.readers.floors.exit_widths import clear_width_m, shared_width_m, sides_of
from routeq.readers.floors.links import Landing, link_edges
from routeq.readers.floors.plan import PlanItem, pockets, walkable_area
from routeq.readers.floors.refuges import YES
from routeq.readers.floors.settings import BuildingFile, LiftEntry, LinkEntry, checked
from routeq.readers.floors.sight import Sight
from routeq.readers.floors.sources import building_settings
from routeq.readers.floors.storeys import DrawnStorey, read_storeys
from routeq.readers.grid import MAX_WALKABLE_CELLS

# Ids are tried before names, so they start far above any room's number.
IDS_PER_STOREY = 10_000_000

_NAMED = ("room", "floor", "door")  # these are places if they have a name
_TOO_NARROW = "The way out by {} is under {:g} m wide: left out. If it is wider, give its width_m."
_LISTS = {"exit": "exits", "room": "places"}


def read_building(path: Path, mode: Mode, options: dict[str, Any]) -> nx.Graph:
    """Read a building file, or a single floor plan.

    Args:
        path: The file.
        mode: The way of travelling.
        options: Settings that override the file's own.

    Returns:
        One graph of all its cells, stairs, ramps and lifts.

    Raises:
        InputError: If a setting or a plan is bad, or an exit or a link touches no floor.
    """
    building = checked(BuildingFile, building_settings(path) | options, path)
    storeys = read_storeys(path, building)
    try:
        return _Builder(building, storeys, mode).graph
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _is_shut(exit: dict[str, str]) -> bool:
    """Whether an exit's properties let nobody in from the start."""
    return any(re.fullmatch(r"0+\.?0*", exit.get(key, "")) for key in ("shut_s", "capacity"))


class _Builder:
    def __init__(self, building: BuildingFile, storeys: list[DrawnStorey], mode: Mode) -> None:
        self.cell_m = building.cell_m
        self.mode = mode
        self.passable_m = building.passable_m or mode.passable_m
        self.graph = nx.Graph(cell_m=self.cell_m, y_down=storeys[0].plan.y_down)
        self.about = self.graph.graph
        self.about.update(storeys=[], features=[], places=[], hazards=[], doors=[], properties=[])
        self.about.update(credit=building.credit, passable_m=self.passable_m)
        if origin := next(filter(None, (storey.plan.origin for storey in storeys)), None):
            self.about["origin"] = list(origin)
        # What a model has and the mode cannot reach is left out. In a drawing it is a mistake.
        self.modelled = {storey.level for storey in storeys if storey.plan.modelled}
        self.sights: dict[float, Sight] = {}
        self.ids: dict[float, list[int]] = {}  # by level: its cells, and then its landings
        self.elevations = {storey.level: storey.elevation_m for storey in storeys}

        self._add_storeys(storeys)
        self.notes = [note for storey in storeys for note in storey.plan.notes]
        marks = [
            item._replace(levels=(storey.level,))
            for storey in storeys
            for item in storey.plan.items
            if item.kind in ("exit", "people", "fire") or (item.name and item.kind in _NAMED)
        ]
        marks = [mark for mark in marks if self._is_usable(mark)]
        self._add_doors(storeys)
        for kind, listed in (("exit", building.exits), ("room", building.places)):
            marks += [PlanItem(kind, m.at, m.name, (self._level(m.level, kind),)) for m in listed]
        self._add_marks(marks)
        if len(levels := sorted({mark.levels[0] for mark in marks if mark.kind == "exit"})) > 1:
            named = ", ".join(f"{level:g}" for level in levels)
            self.notes.insert(0, f"Levels {named} all have exits. Check that each leads outside.")
        self._add_links(building, storeys)
        self.about["notes"] = list(dict.fromkeys(self.notes))

    def _add_storeys(self, storeys: list[DrawnStorey]) -> None:
        areas = [
            with_doors_narrowed(walkable_area(storey.plan, self.passable_m), storey.plan)
            for storey in storeys
        ]
        if (area := sum(walkable.area for walkable in areas)) > MAX_WALKABLE_CELLS * self.cell_m**2:
            raise InputError(
                f"{area:,.0f} m² of floor make more than {MAX_WALKABLE_CELLS:,} cells of "
                f"{self.cell_m:g} m. Check the plan's units, or give a larger cell_m."
            )
        cuts: dict[Shape, Cells] = {}  # upper storeys are often alike
        for index, (storey, walkable) in enumerate(zip(storeys, areas, strict=True), 1):
            if walkable.is_empty:
                raise InputError(
                    f"Level {storey.level:g} has no floor that is {self.passable_m:g} m wide. "
                    "Check the plan's units, and that its outline is closed."
                )
            if walkable not in cuts:
                cuts[walkable] = cut(walkable, self.cell_m, self.passable_m)
            self._add_cells(cuts[walkable], storey.level, index * IDS_PER_STOREY)
            self.sights[storey.level] = Sight(walkable, cuts[walkable].xy, self.cell_m)
            outline = shapely.to_wkt(walkable, rounding_precision=-1)
            self.about["storeys"].append((storey.level, storey.name, storey.elevation_m, outline))
            if not (sealed := pockets(storey.plan, walkable)).is_empty:
                self.about["features"].append(("", "pocket", sealed.wkt, storey.level))

    def _add_cells(self, cells: Cells, level: float, first_id: int) -> None:
        self.ids[level] = ids = list(range(first_id, first_id + len(cells.xy)))
        self.graph.add_nodes_from(
            (node, {"x": x, "y": y, "level": level})
            for node, (x, y) in zip(ids, cells.xy.tolist(), strict=True)
        )
        ends = cells.xy[cells.pairs]
        tails, heads = np.array(ids, object)[cells.pairs].T.tolist()
        lengths = np.hypot(*(ends[:, 1] - ends[:, 0]).T).tolist()
        self.graph.add_weighted_edges_from(zip(tails, heads, lengths, strict=True), "length")
        for pair in np.flatnonzero(~np.isnan(cells.bends[:, 0])).tolist():
            line = shapely.LineString([ends[pair, 0], cells.bends[pair], ends[pair, 1]])
            self.graph.add_edge(tails[pair], heads[pair], length=line.length, geometry=line)

    def _level(self, level: float | None, what: str) -> float:
        known = ", ".join(f"{level:g}" for level in self.sights)
        if level is None and len(self.sights) == 1:
            return next(iter(self.sights))
        if level is None or level not in self.sights:
            given = "no level" if level is None else f"level {level:g}"
            raise InputError(f"One of the {_LISTS[what]} has {given}. Give one of {known}.")
        return level

    def _is_usable(self, mark: PlanItem) -> bool:
        kind, shape, name, (level,), _ = mark
        if level not in self.modelled or kind != "exit":
            return True
        if shape.length >= self.passable_m and self.sights[level].touching(shape):
            return True
        self.notes.append(_TOO_NARROW.format(name, self.passable_m))
        return False

    def _add_doors(self, storeys: list[DrawnStorey]) -> None:
        for storey in storeys:
            for item in storey.plan.items:
                kind, shape, name, _, about = item
                if kind == "door":
                    drawn_m = [side.length for side in sides_of(shape)[:1]]
                    width_m = min(filter(None, [*drawn_m, stated_width_m(item)]), default=0.0)
                    traits = {key for key, value in about if value.lower() in YES}
                    closing = ("self_closing" in traits, "fire_rated" in traits)
                    door = (name, shape.wkt, storey.level, round(width_m, 4), *closing)
                    self.about["doors"].append(door)
                elif kind == "exit" and (stated_m := stated_width_m(item)):
                    for part in (parts := shapely.get_parts(shape)):
                        way = name, part.wkt, storey.level, shared_width_m(stated_m, part, parts)
                        self.about["doors"].append((*way, False, False))

    def _add_marks(self, marks: list[PlanItem]) -> None:
        unnamed_exits = count(1)
        unnamed_people = count(1)
        exits = {(mark.name, mark.levels) for mark in marks if mark.kind == "exit"}
        for kind, shape, name, (level,), about in marks:
            if kind == "door" and (name, (level,)) in exits:
                continue
            if kind == "fire":
                geometry = shapely.geometry.mapping(shape)
                hazard = {"type": "Feature", "geometry": geometry, "properties": {"level": level}}
                self.about["hazards"].append(hazard)
                continue
            if kind == "exit":
                name = name or f"E{next(unnamed_exits)}"
                cells = self._touching(shape, level, f"The exit {name}")
            elif kind == "people":
                name = name or f"P{next(unnamed_people)}"
                cells = []
            else:
                kind = "door" if kind == "door" else "room"
                cells = self.sights[level].touching(shape)
                if not cells:
                    self.notes.append(f"{name} on level {level:g} is not on the floor: left out.")
                    continue
                cells = [self._middle(cells, shape, level)]
            self.about["features"].append((name, kind, shape.wkt, level))
            if about and kind in ("exit", "people"):
                self.about["properties"].append((name, kind, level, dict(about)))
            if kind == "exit" and not self._fits(name, shape, level):
                continue
            if kind == "exit" and _is_shut(dict(about)):
                self.notes.append(f"The exit {name} is shut, or has no room: left out.")
                kind = "door"  # still a place, but no way out
                cells = [self._middle(cells, shape, level)]
            points = self.sights[level].xy[cells].tolist()
            for called in (name, *(value for key, value in about if key == "alias")):
                self.about["places"] += [(called, kind, x, y, level) for x, y in points]

    def _fits(self, name: str, exit: Shape, level: float) -> bool:
        """An exit that the mode cannot pass stays drawn, but is no place to go to."""
        if not self.mode.pedestrian:
            return True
        doors = [(wkt, width_m) for _, wkt, own, width_m, *_ in self.about["doors"] if own == level]
        drawn = [(shapely.from_wkt(wkt), width_m) for wkt, width_m in doors]
        width_m = clear_width_m(exit, self.sights[level].walkable, drawn)
        if is_narrow := 0 < width_m < self.passable_m:
            self.notes.append(_TOO_NARROW.format(name, self.passable_m))
        return not is_narrow

    def _touching(self, shape: Shape, level: float, what: str) -> list[int]:
        sight = self.sights[level]
        if cells := sight.touching(shape):
            return cells
        gap = sight.walkable.distance(shape)
        at = shape.centroid
        problem = f"is {gap:.3g} m from the nearest" if gap else "is in too narrow a gap in the"
        raise InputError(
            f"{what} touches no floor: at {at.x:.6g},{at.y:.6g} it {problem} floor of level "
            f"{level:g}. Move it onto the floor or its edge, in metres."
        )

    def _middle(self, cells: list[int], shape: Shape, level: float) -> int:
        gaps = self.sights[level].xy[cells] - shape.centroid.coords[0]
        return cells[int(np.hypot(*gaps.T).argmin())]

    def _add_links(self, building: BuildingFile, storeys: list[DrawnStorey]) -> None:
        links: dict[str, list[LinkEntry]] = {
            "stair": list(building.stairs),
            "ramp": list(building.ramps),
            "lift": list(building.lifts),
        }
        drawn = (item for storey in storeys for item in storey.plan.items if item.kind in LINKS)
        for kind, shape, name, levels, sizes in dict.fromkeys(drawn):
            if len(levels) < 2:
                raise InputError(
                    f"The {kind} {name or f'at {shape.centroid.wkt}'} leads nowhere. "
                    "Give it the levels that it joins, such as 0;1."
                )
            model = LiftEntry if kind == "lift" else LinkEntry
            where = {"at": shape}
            if shape.geom_type == "GeometryCollection":
                where = dict(zip(("bottom", "top"), shape.geoms, strict=True))
            if self.modelled.intersection(levels):
                levels = self._levels_reached(name, levels, list(where.values()))
                if len(levels) < 2:
                    continue
            given = {"name": name, "levels": list(levels), **where, **dict(sizes)}
            links[kind].append(checked(model, given, f"The {kind} {name}".strip()))
        for kind, listed in links.items():
            for number, link in enumerate(listed, 1):
                link.name = link.name or f"{kind.title()} {number}"
            found = link_edges(kind, listed, self.elevations, self.mode, self.notes)
            for link, edges in zip(listed, found, strict=True):
                landings: dict[Landing, int] = {}
                for ends, about in edges.items():
                    for end in ends:
                        if end not in landings:
                            landings[end] = self._add_landing(end, about)
                    if self._can_take(about):
                        self._add_flight(landings[ends[0]], landings[ends[1]], link.via, about)

    def _can_take(self, link: dict[str, Any]) -> bool:
        if link["kind"] == "stair" and (self.mode.step_free or self.mode.motorised):
            return False
        if is_narrow := self.mode.pedestrian and link["width_m"] < self.passable_m - 1e-6:
            self.notes.append(_TOO_NARROW.format(link["name"], self.passable_m))
        return not is_narrow

    def _add_flight(self, low: int, high: int, via: Shape | None, about: dict[str, Any]) -> None:
        """Its line follows its turns, so that an area over any part of it closes it."""
        if via is not None:
            first, last = ([self.graph.nodes[end][axis] for axis in "xy"] for end in (low, high))
            about["geometry"] = shapely.LineString([first, *shapely.get_coordinates(via), last])
        self.graph.add_edge(low, high, **about)

    def _levels_reached(
        self, name: str, levels: tuple[float, ...], ends: list[Shape]
    ) -> tuple[float, ...]:
        """Those at which a model's stair, ramp or lift has floor that is wide enough."""
        reached = tuple(
            level
            for level, end in zip(levels, cycle(ends))
            if level in self.sights and self.sights[level].touching(end)
        )
        if len(reached) < len(levels):
            missed = ", ".join(f"{level:g}" for level in levels if level not in reached)
            self.notes.append(f"{name} cannot be reached on level {missed}.")
        return reached

    def _add_landing(self, end: Landing, link: dict[str, Any]) -> int:
        """A node of the link's own, which the cells across its mouth lead to."""
        level, shape = end
        sight = self.sights[level]
        ids = self.ids[level]
        cells = self._touching(shape, level, f"{link['name']} leads nowhere. It")
        middle = self._middle(cells, shape, level)
        x, y = shape.centroid.coords[0]
        if not (sight.holds(x, y) and sight.sees(x, y, middle)):
            x, y = sight.xy[middle].tolist()
        landing = ids[-1] + 1
        ids.append(landing)
        self.graph.add_node(landing, x=x, y=y, level=level)
        for cell in cells:
            gap = math.dist((x, y), sight.xy[cell])
            if cell == middle or (
                gap <= link["width_m"] / 2 + self.cell_m and sight.sees(x, y, cell)
            ):
                self.graph.add_edge(ids[cell], landing, length=gap)
        self.about["features"].append((link["name"], link["kind"], shape.wkt, level))
        return landing
