"""A crowd on cells. Each person walks down the values of their leg, one step after another.

Speed falls with the density ahead, so people take the step that gains most in a second, and spread
out where that pays. A patch holds only so many, and a gate passes one person each headway. Within a
time step each person keeps their own clock, so neither speeds nor flows are rounded to it.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from routeq.kernels.arrays import Counts, Floats, Links
from routeq.kernels.jit import inline, lean_kernel

Records = NDArray[Any]

WAITING, WALKING, LEAVING, SAFE, OVERCOME, STRANDED = range(6)
NONE = -1

FREE_M_S, CROWDING, JAM_PER_M2 = 1.34, 1.913, 5.4  # Weidmann's curve
FULLEST_FLOW_PER_M2 = 1.75  # where that curve's flow peaks
SMOKE_DRAG_M, SLOWEST_IN_SMOKE = 0.0807, 0.1  # the law of FDS+Evac
MOST_STEPS = 32  # by one person in one time step
_SHUFFLE = 0.02  # the least share of free speed in any crush
_SIGHT_M = 2.0  # how far ahead density counts
_LEAST_GAIN = 0.05  # metres nearer for each metre walked
_ARRIVING_M = 3.0  # from one's gate
_FAIR_GAIN = 0.3  # a step aside may lose this much, and ends at a step that gains as much
_THIN_PER_M2 = 2.0  # people step aside only into a thinner crowd
_LONGEST_RING = 8  # patches
_BESIDE_M = 1.6  # between the middles of patches that touch
_DOZE = 4  # time steps before somebody who is hemmed in looks again, if nobody beside has moved

PERSON = np.dtype(
    [(name, "f8") for name in ("ready_s", "end_s", "speed", "stair_speed", "left_m", "dx", "dy")]
    + [(name, "i4") for name in ("state", "node", "patch", "leg", "flight", "exit", "hemmed_at")]
    + [(name, "?") for name in ("blocked", "queued", "arriving", "skirting")],
    align=True,
)
PATCH = np.dtype(
    [(name, "f8") for name in ("area_m2", "peak_per_m2")]
    + [(name, "i4") for name in ("room", "present", "walking", "wants", "wanted_at", "stirred_at")]
    + [("arriving", "i4")],
    align=True,
)
GATE = np.dtype(
    [(name, "f8") for name in ("headway_s", "free_s", "speed_share", "waited_s")]
    + [(name, "i4") for name in ("flight", "exit", "queue", "longest_queue")]
    + [("is_stair", "?")],
    align=True,
)
LEG = np.dtype([("start", "i8"), ("shift", "f8"), ("port", "i4"), ("onward", "i4")], align=True)
STRIDE = np.dtype([("person", "i4"), ("step", "i4"), ("at_s", "f8")], align=True)


class Ground(NamedTuple):
    """What stays the same throughout."""

    xy: Floats  # by node, as are the next four
    local: Counts
    patch: Counts
    burns_s: Floats
    first_step: Counts
    head: Links  # by step, as are the next three
    length_m: Floats
    port: Links
    shut_s: Floats
    gate: Counts  # by port
    first_near: Counts  # by patch, into the next two
    near: Counts
    toward: Floats  # unit vectors
    by_readiness: Counts  # the people


class Scene(NamedTuple):
    """What changes."""

    people: Records
    patches: Records
    gates: Records
    room: Floats  # by exit
    weight: Floats  # by node: what a metre there costs
    extinction: Floats  # by node
    moving: Counts  # people
    counts: Counts  # of time steps done, people called, people moving and strides logged


@inline
def _in_crowd(per_m2: float, speed: float) -> float:
    """The share of their own speed that somebody keeps."""
    if per_m2 < 0.05:
        return 1.0
    share = max(1 - np.exp(-CROWDING * (1 / per_m2 - 1 / JAM_PER_M2)), _SHUFFLE)
    return float(min(share * max(FREE_M_S / speed, 1.0), 1.0))


@inline
def _ahead(ground: Ground, patches: Records, patch: int, dx: float, dy: float) -> float:
    """The density of others in a direction. Half of one's own patch is ahead."""
    people, area = 0.5 * (patches[patch].present - 1), 0.5 * patches[patch].area_m2
    for near in range(np.uint64(ground.first_near[patch]), np.uint64(ground.first_near[patch + 1])):
        share = max(ground.toward[near, 0] * dx + ground.toward[near, 1] * dy, 0.0)
        other = patches[np.uint64(ground.near[near])]
        people, area = people + share * other.present, area + share * other.area_m2
    return float(people / area)


@inline
def _openness(ground: Ground, scene: Scene, leg: Any, to_go_m: float) -> float:
    """Beyond an exit or the head of a stair there are no patches, and no crowd is seen."""
    gate = scene.gates[ground.gate[leg.port]]
    return min(to_go_m / _SIGHT_M, 1.0) if gate.exit != NONE or gate.flight != NONE else 1.0


@inline
def _speed(
    ground: Ground, scene: Scene, legs: Records, values: Any, person: Any, clock: float
) -> float:
    speed, per_m2 = person.speed, 0.0
    if person.flight != NONE:  # its queue stands at the far end, so it never flows below its peak
        gate, patch = scene.gates[person.flight], scene.patches[person.patch]
        per_m2 = min((patch.present - 1) / patch.area_m2, FULLEST_FLOW_PER_M2)
        given = person.stair_speed > 0 and gate.is_stair
        speed = person.stair_speed if given else speed * gate.speed_share
    elif person.leg != NONE:
        leg = legs[person.leg]
        per_m2 = _ahead(ground, scene.patches, person.patch, person.dx, person.dy)
        to_go_m = values[leg.start + ground.local[person.node]] + person.left_m
        per_m2 *= _openness(ground, scene, leg, to_go_m)
        if to_go_m < _SIGHT_M and scene.gates[ground.gate[leg.port]].free_s < clock:
            per_m2 = min(per_m2, FULLEST_FLOW_PER_M2)  # a jam dissolves at the peak flow
    in_smoke = max(1 - SMOKE_DRAG_M * scene.extinction[person.node], SLOWEST_IN_SMOKE)
    share = _in_crowd(per_m2, person.speed)
    person.queued = share < 0.5 or person.skirting
    return float(speed * share * in_smoke)


@inline
def _patch_of(ground: Ground, scene: Scene, step: int) -> int:
    if ground.port[step] != NONE:
        flight = scene.gates[ground.gate[ground.port[step]]].flight
        if flight != NONE:
            return int(flight)
    return int(ground.patch[ground.head[step]])


@inline
def _is_full(patch: Any, arriving: bool) -> bool:
    """Those who only pass in front of a door make way for those who are going through it."""
    makes_way = arriving and 2 * patch.arriving < patch.room
    return bool(patch.walking >= patch.room + (patch.room // 2 if makes_way else 0))


@inline
def _may_squeeze(patches: Records, own: int, wanted: int, now: int) -> bool:
    """People who block each other in a ring, as in a counterflow, change places."""
    if patches[wanted].walking - patches[wanted].room > patches[own].walking - patches[own].room:
        return False
    for _ in range(_LONGEST_RING):
        if patches[wanted].wanted_at < now - _DOZE:
            return False
        wanted = patches[wanted].wants
        if wanted == own:
            return True
    return False


@lean_kernel
def _step_aside(
    ground: Ground, scene: Scene, values: Any, person: Any, clock: float, keeps_on: bool
) -> int:
    """Somebody at the edge of a crush skirts it, though that brings them no nearer."""
    node, best, least = person.node, NONE, _THIN_PER_M2
    for step in range(ground.first_step[node], ground.first_step[node + 1]):
        head, length_m = ground.head[step], ground.length_m[step]
        if ground.port[step] != NONE or clock >= min(ground.shut_s[step], ground.burns_s[head]):
            continue
        gain = (values[ground.local[node]] - values[ground.local[head]]) / length_m
        patch = ground.patch[head]
        if not abs(gain) < _FAIR_GAIN * scene.weight[head]:
            continue
        dx = (ground.xy[head, 0] - ground.xy[node, 0]) / length_m
        dy = (ground.xy[head, 1] - ground.xy[node, 1]) / length_m
        if keeps_on and dx * person.dx + dy * person.dy < 0.9:
            continue
        if patch == person.patch or not _is_full(scene.patches[patch], False):
            per_m2 = _ahead(ground, scene.patches, person.patch, dx, dy)
            if per_m2 < least:
                best, least = step, per_m2
    return best


@inline
def _best_step(
    ground: Ground, scene: Scene, legs: Records, values: Any, person: Any, clock: float
) -> int:
    node, leg, patches = person.node, legs[person.leg], scene.patches
    here = values[leg.start + ground.local[node]]
    if here == np.inf:
        return NONE
    openness = _openness(ground, scene, leg, here)
    best, best_rate, wanted, wanted_gain = NONE, 0.0, NONE, 0.0
    for step in range(ground.first_step[node], ground.first_step[node + 1]):
        head, port = ground.head[step], ground.port[step]
        cost = ground.length_m[step] * scene.weight[head]
        if port == NONE:
            gain = (here - values[leg.start + ground.local[head]]) / cost
        elif port == leg.port:
            there = 0.0
            if leg.onward != NONE:
                there = values[legs[leg.onward].start + ground.local[head]]
            gain = min(max((here + leg.shift - there) / cost, _LEAST_GAIN), 1.0)
        else:
            continue
        if gain < _LEAST_GAIN or gain <= best_rate:
            continue
        if clock >= ground.shut_s[step] or clock >= ground.burns_s[head]:
            continue
        patch = _patch_of(ground, scene, step)
        if patch != person.patch and _is_full(patches[patch], port == NONE and here < _ARRIVING_M):
            if gain > wanted_gain:
                wanted, wanted_gain = step, gain
            continue
        if person.skirting and (patch == person.patch or gain < _FAIR_GAIN) and port == NONE:
            continue
        if patch == ground.patch[head] and head != node:
            dx = (ground.xy[head, 0] - ground.xy[node, 0]) / ground.length_m[step]
            dy = (ground.xy[head, 1] - ground.xy[node, 1]) / ground.length_m[step]
            per_m2 = openness * _ahead(ground, patches, person.patch, dx, dy)
            gain *= _in_crowd(per_m2, person.speed)
        if gain > best_rate:
            best, best_rate = step, gain
    was_skirting, person.skirting = person.skirting, False
    if best == NONE and here > _ARRIVING_M and (was_skirting or wanted != NONE):
        best = _step_aside(ground, scene, values[leg.start :], person, clock, was_skirting)
        person.skirting = best != NONE
    if best == NONE and wanted != NONE:
        own, patch = patches[person.patch], _patch_of(ground, scene, wanted)
        own.wants, own.wanted_at = patch, scene.counts[0]
        if _may_squeeze(patches, person.patch, patch, scene.counts[0]):
            return wanted
        if patch == ground.patch[ground.head[wanted]] and person.flight == NONE:
            person.hemmed_at = scene.counts[0]  # a flight is beside nothing, so wakes nobody
    return best


@inline
def _stir(ground: Ground, scene: Scene, patch: int) -> None:
    """Wake those beside a patch in which there is room again."""
    if scene.patches[patch].walking + 1 >= scene.patches[patch].room:
        for near in range(ground.first_near[patch], ground.first_near[patch + 1]):
            if ground.toward[near, 2] < _BESIDE_M:
                scene.patches[ground.near[near]].stirred_at = scene.counts[0]


@inline
def _set_off(
    ground: Ground, scene: Scene, legs: Records, values: Any, person: Any, step: int
) -> None:
    node, head, patch = person.node, ground.head[step], _patch_of(ground, scene, step)
    old, new = scene.patches[person.patch], scene.patches[patch]
    old.present, old.walking = old.present - 1, old.walking - 1
    new.present, new.walking = new.present + 1, new.walking + 1
    old.arriving -= person.arriving
    person.arriving = values[legs[person.leg].start + ground.local[node]] < _ARRIVING_M
    new.arriving += person.arriving
    _stir(ground, scene, person.patch)
    person.node, person.patch, person.left_m = head, patch, ground.length_m[step]
    person.dx = (ground.xy[head, 0] - ground.xy[node, 0]) / person.left_m
    person.dy = (ground.xy[head, 1] - ground.xy[node, 1]) / person.left_m
    person.flight = NONE
    if ground.port[step] != NONE:
        index = ground.gate[ground.port[step]]
        person.leg, gate = legs[person.leg].onward, scene.gates[index]
        if gate.flight != NONE:
            person.flight = index
        if gate.exit != NONE:
            person.state, person.exit = LEAVING, gate.exit
            scene.room[gate.exit] -= 1


@inline
def _walk(
    ground: Ground,
    scene: Scene,
    legs: Records,
    values: Any,
    log: Records,
    who: int,
    from_s: float,
    until_s: float,
) -> None:
    person = scene.people[who]
    stirred_at = scene.patches[person.patch].stirred_at
    if stirred_at < person.hemmed_at and scene.counts[0] < person.hemmed_at + _DOZE:
        return
    clock, person.blocked, person.hemmed_at = max(from_s, person.ready_s), False, -_DOZE
    for _ in range(MOST_STEPS):
        if person.left_m > 0:
            speed = _speed(ground, scene, legs, values, person, clock)
            if person.left_m > speed * (until_s - clock):
                person.left_m -= speed * (until_s - clock)
                return
            clock, person.left_m = clock + person.left_m / speed, 0.0
        if person.state == LEAVING:
            person.state, person.end_s = SAFE, clock
            scene.patches[person.patch].present -= 1
            return
        step = _best_step(ground, scene, legs, values, person, clock)
        if step != NONE and ground.port[step] != NONE:
            gate = scene.gates[ground.gate[ground.port[step]]]
            clock = max(clock, gate.free_s)
            full = gate.exit != NONE and scene.room[gate.exit] < 1
            if full or clock >= min(until_s, ground.shut_s[step]):
                step = NONE
            else:
                gate.free_s = clock + gate.headway_s
        if step == NONE:
            person.blocked = person.queued = True
            return
        _set_off(ground, scene, legs, values, person, step)
        stride = log[scene.counts[3]]
        stride.person, stride.step, stride.at_s = who, step, clock
        scene.counts[3] += 1


@lean_kernel
def _take_stock(ground: Ground, scene: Scene, legs: Records, step_s: float) -> None:
    """Drop those who have stopped for good, and measure queues."""
    kept = 0
    for index in range(len(scene.gates)):
        scene.gates[index].queue = 0
    for index in range(scene.counts[2]):
        person = scene.people[scene.moving[index]]
        if person.state > LEAVING:
            scene.patches[person.patch].walking -= 1
            scene.patches[person.patch].arriving -= person.arriving
            _stir(ground, scene, person.patch)
            continue
        scene.moving[kept], kept = scene.moving[index], kept + 1
        if person.queued and person.leg != NONE:
            gate = scene.gates[ground.gate[legs[person.leg].port]]
            gate.queue, gate.waited_s = gate.queue + 1, gate.waited_s + step_s
            gate.longest_queue = max(gate.longest_queue, gate.queue)
    scene.counts[2] = kept


@lean_kernel
def _note_peaks(ground: Ground, scene: Scene, marks: Counts) -> None:
    """Density over the patches within about a metre, since one alone holds too few to tell."""
    for index in range(scene.counts[2]):
        patch = scene.people[scene.moving[index]].patch
        if marks[patch] != scene.counts[0]:
            people, area, marks[patch] = 0, 0.0, scene.counts[0]
            for near in range(ground.first_near[patch], ground.first_near[patch + 1]):
                if ground.toward[near, 2] < _BESIDE_M:
                    other = scene.patches[ground.near[near]]
                    people, area = people + other.present, area + other.area_m2
            scene.patches[patch].peak_per_m2 = max(scene.patches[patch].peak_per_m2, people / area)


@lean_kernel
def advance(
    ground: Ground,
    scene: Scene,
    legs: Records,
    values: Any,
    log: Records,
    marks: Counts,
    step_s: float,
    last_step: int,
) -> None:
    """Play time steps until `last_step`, or until the log may be too short for another."""
    people, counts, moving = scene.people, scene.counts, scene.moving
    while counts[0] < last_step:
        from_s, until_s = counts[0] * step_s, (counts[0] + 1) * step_s
        while counts[1] < len(people) and people[ground.by_readiness[counts[1]]].ready_s < until_s:
            who = ground.by_readiness[counts[1]]
            counts[1] += 1
            if people[who].state == WAITING:
                people[who].state, moving[counts[2]] = WALKING, who
                scene.patches[people[who].patch].walking += 1
                counts[2] += 1
        size = counts[2]
        if counts[3] + MOST_STEPS * size > len(log):
            return
        # Those who were held up go first, and the line starts elsewhere each time, for fairness.
        held, offset = 0, int(counts[0] * 0.6180339887498949 % 1 * size)
        for index in range(size):
            if people[moving[index]].blocked:
                moving[held], moving[index], held = moving[index], moving[held], held + 1
        for index in range(size):
            who = moving[(index + offset) % held if index < held else index]
            if people[who].state <= LEAVING:
                _walk(ground, scene, legs, values, log, who, from_s, until_s)
        _take_stock(ground, scene, legs, step_s)
        if int(until_s) > int(from_s):
            _note_peaks(ground, scene, marks)
        counts[0] += 1
