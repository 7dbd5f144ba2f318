"""From priced routes to a plan that keeps every limit: shelter room, deadlines and windows."""

from dataclasses import replace

import numpy as np

from routeq.evacuation.plan import Plan
from routeq.evacuation.pricing import Pricing
from routeq.evacuation.problem import Problem
from routeq.evacuation.ways import admitted, following, safest
from routeq.kernels.arrays import Counts, Floats
from routeq.kernels.pricing import ROUTES
from routeq.kernels.routes import add_along, fit_deadlines, most_along

WAVES = 6  # of those in a hurry. Everybody else makes one more
_GOLDEN = 0.6180339887498949  # its multiples spread evenly between 0 and 1


def within_limits(pricing: Pricing, allowance_s: Floats) -> Plan:
    """Cut the routes to what roads and shelters can take, and find those cut another way.

    `allowance_s`, by origin, is the time to keep in hand for queues.
    """
    problem, cost = pricing.problem, pricing.costs()
    plan = _in_time(pricing, pricing.plan(), allowance_s)
    plan = _in_shelters(problem, plan, cost)
    while True:
        room = problem.room - np.bincount(plan.exit, plan.people, len(problem.room))
        waiting = pricing.able - _by_origin(problem, plan, plan.people)
        if not waiting.any() or not room.any():
            return plan
        extra = _safest_groups(problem, waiting, room, cost)
        wider = _in_time(pricing, _merged(plan.joined(extra)), allowance_s)
        if wider.people.sum() <= plan.people.sum():
            return plan
        plan = wider


def with_windows(pricing: Pricing, plan: Plan, haste: float, held_s: Floats) -> Plan:
    """Let groups go in waves, the most threatened first, each as fast as its fullest edge passes.

    A `haste` above 1 lets queues form. `held_s`, by edge, keeps it for the threatened until then.
    """
    problem, person_s = pricing.problem, pricing.person_s
    origin = np.searchsorted(problem.origins, plan.origin)
    ready_s = problem.ready_s[problem.first_person[origin]]
    from_s, width_s = np.zeros((2, len(plan)))
    busy_s = np.zeros(len(person_s))
    for groups, threatened in _waves(pricing, plan):
        wave, work_s = plan.select(groups), np.zeros(len(person_s))
        add_along(*wave.routes, wave.people.astype(float), work_s)
        work_s *= person_s
        begin_s = most_along(*wave.routes, busy_s if threatened else np.maximum(busy_s, held_s))
        # An edge has a fixed time to spend, so longer trips take theirs from it sooner.
        lead_s = np.zeros(len(person_s))
        add_along(*wave.routes, wave.people * wave.time_s, lead_s)
        lead_s *= person_s / np.maximum(work_s, 1e-9)
        own_s = most_along(*wave.routes, work_s)
        aligned_s = most_along(*wave.routes, work_s + lead_s * (work_s > own_s.max() / 2))
        width_s[groups] = np.clip(aligned_s - wave.time_s, own_s / 2, 1.25 * own_s) / haste
        from_s[groups] = begin_s / haste
        busy_s += work_s

    aim_s = np.maximum(plan.latest_s - problem.margin_s, 0.0)
    first_s = min(pricing.warm_up_s, ready_s.min(initial=np.inf))
    until_s = np.minimum(first_s + from_s + width_s, np.maximum(aim_s, ready_s))
    from_s = np.maximum(np.minimum(first_s + from_s, until_s - width_s), first_s)
    # Each group takes its own moment within a headway, or all would set out together.
    vehicles = np.maximum(np.rint(plan.people / problem.people_per_vehicle), 1)
    headway_s = np.maximum(until_s - from_s, 0) / vehicles
    alone_s = most_along(*plan.routes, 1 / problem.capacity_per_s)
    phase_s = np.maximum(headway_s - alone_s, 0) * (np.arange(len(plan)) * _GOLDEN % 1)
    from_s = from_s + phase_s
    return replace(plan, from_s=from_s, until_s=from_s + headway_s * (vehicles - 1))


def _waves(pricing: Pricing, plan: Plan) -> list[tuple[Counts, bool]]:
    """Groups by urgency, and whether the hazard threatens them."""
    order = np.argsort(plan.latest_s, kind="stable")
    latest_s = plan.latest_s[order]
    count = int(np.searchsorted(latest_s, 1.5 * pricing.end_s + pricing.problem.margin_s))
    # Groups whose deadlines are alike stay together, or one of them would wait for no reason.
    steps = np.log(np.maximum(latest_s[:count], 1.0))
    step = max(np.ptp(steps) / WAVES, 0.1) if count else 1.0
    cuts = np.flatnonzero(np.diff((steps - steps[:1]) // step)) + 1
    waves = [(groups, True) for groups in np.split(order[:count], cuts)] + [(order[count:], False)]
    return [wave for wave in waves if len(wave[0])]


def _by_origin(problem: Problem, plan: Plan, counts: Counts) -> Counts:
    origin = np.searchsorted(problem.origins, plan.origin)
    return np.bincount(origin, counts, len(problem.origins)).astype(np.int64)


def _in_time(pricing: Pricing, plan: Plan, allowance_s: Floats) -> Plan:
    """Earliest deadline first, which passes the most people through any one bottleneck."""
    problem = pricing.problem
    plan = plan.select(np.lexsort([plan.time_s, plan.latest_s]))
    origin = np.searchsorted(problem.origins, plan.origin)
    # Only those who have no safer route may use up the margin.
    has_safer = plan.latest_s < pricing.latest_s[origin] - problem.margin_s
    due_s = plan.latest_s - has_safer * (problem.margin_s + allowance_s[origin])
    people, first_s = plan.people.copy(), problem.ready_s.min()
    busy_s = np.zeros(len(problem.time_s))
    fit_deadlines(*plan.routes, people, due_s - first_s, pricing.person_s, busy_s)
    return plan.with_people(people)


def _in_shelters(problem: Problem, plan: Plan, cost: Floats) -> Plan:
    """Empty overfull shelters: first of those who can go elsewhere, last of the threatened."""
    room = problem.room - np.bincount(plan.exit, plan.people, len(problem.room))
    if (room >= 0).all():
        return plan
    origin = np.searchsorted(problem.origins, plan.origin)
    elsewhere_s = safest(problem, room > 0, cost).latest_s[problem.start_states[origin]]
    can_move = elsewhere_s >= np.minimum(plan.latest_s, problem.ready_s.max())
    routes = _by_origin(problem, plan, np.ones(len(plan), np.int64))[origin]
    threat_s = problem.node_unsafe_s[plan.origin]
    precedence = plan.time_s, -routes, threat_s, can_move
    return plan.with_people(admitted(plan, problem.room, *precedence))


def _safest_groups(problem: Problem, waiting: Counts, room: Floats, cost: Floats) -> Plan:
    """Send those who wait to the exits that still have room, as far as it goes."""
    ways = safest(problem, room > 0, cost)
    origins = np.flatnonzero((waiting > 0) & (ways.latest_s[problem.start_states] >= 0))
    found = following(problem, ways.choice, origins, waiting[origins])
    latest_s = np.full(len(waiting), -np.inf)
    latest_s[origins] = found.latest_s
    found = found.with_people(np.minimum(waiting, problem.ready_by(latest_s))[origins])
    return found.with_people(
        admitted(found, room, found.time_s, problem.node_unsafe_s[found.origin])
    )


def _merged(plan: Plan) -> Plan:
    """Join equal routes, and any past an origin's limit to a safer one to the same exit."""
    plan = plan.select(np.lexsort((-plan.people, -plan.latest_s, plan.exit, plan.origin)))
    routes = np.bincount(plan.origin)
    people, kept = plan.people.copy(), 0
    alike = (np.diff(plan.origin) == 0) & (np.diff(plan.exit) == 0)
    for group in (np.flatnonzero(alike) + 1).tolist():
        kept = kept if group > 1 and alike[group - 2] else group - 1
        same = (g for g in range(kept, group) if np.array_equal(plan.route(g), plan.route(group)))
        into = next(same, kept if routes[plan.origin[group]] > ROUTES else group)
        if into != group and people[into]:
            people[into], people[group] = people[into] + people[group], 0
            routes[plan.origin[group]] -= 1
    return plan.with_people(people)
