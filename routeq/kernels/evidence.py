"""What is remembered of an observed edge, and how one more passage changes it.

A record has a fixed size. It holds a time for each half hour of working days and of weekends, which
lasts, and a filter on the latest passages, which fades. Variances are relative to the time itself.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from routeq.kernels.arrays import Floats, Indices
from routeq.kernels.drift import MEAN, TEST_WIDTH, drifted
from routeq.kernels.jit import inline, kernel

Records = NDArray[np.void]
Record = Any

DAY_S = 86400.0
BINS = 48
BIN_S = DAY_S / BINS

# The state file stores these bytes, so a change here needs a new format version there.
RECORD = np.dtype(
    [
        (name, "<f8")
        for name in (
            "count",
            "last",  # the Unix time of the latest passage
            "level",  # the time over the whole day, and its precision
            "level_weight",
            "scatter",  # the mean square of log(time / usual time)
            "echo",  # the mean product of two such residuals in a row: the part that persists
            "residual",
            "live",  # the filtered time as of `last`, its variance, and the usual shape then
            "live_variance",
            "live_shape",
            "onset",  # when the present jam, or other sudden change, began; NaN if there is none
            "score",  # the latest passage, in standard deviations from what was expected
            "score_time",
            "wild_score",  # the latest passage that was held back, and its half hour
            "wild_bin",
            "visit",  # the half hour being filled: its number since 1970, passages and their total
            "visit_count",
            "visit_total",
            "prior_weight",  # what that half hour's bin held before
            "prior_time",
            "novelty",  # how far the latest passages lie from earlier days, in logs
            "alarmed",  # 1 if the latest alarm was news
            "alarm_time",  # of the latest alarm that was reported
        )
    ]
    + [("test", "<f8", TEST_WIDTH), ("weights", "<f4", 2 * BINS), ("times", "<f4", 2 * BINS)]
)


class Settings(NamedTuple):
    """The model's priors. Each `_sd` is a standard deviation, as a share of the time."""

    class_sd: float = 0.1
    street_sd: float = 0.15
    edge_sd: float = 0.1
    class_pattern_sd: float = 0.1
    street_pattern_sd: float = 0.1
    edge_pattern_sd: float = 0.05
    visit_sd: float = 0.1  # between the same half hour of two days
    tail: float = 0.3  # how readily a large difference is believed, against what is shared
    fade_s: float = 2700.0
    persistence: float = 3.0  # a change is expected to last this many times as long as it has
    live_sharing: float = 0.5
    jump_score: float = 5.0  # two passages in a row that add up to this mark a sudden change


USUAL_SD, USUAL_COUNT = 0.25, 2.0  # the scatter assumed of an edge before it is seen
UNKNOWN, NEVER = 1e6, -1e12  # a variance, and a time
KNOWN_AFTER = 3
WILD_SCORE, WILD_LOG = 3.0, 0.35
MEMORY = 100.0  # passages, for the scatter
BIN_MEMORY = 8.0  # days
AGEING_S = 180 * DAY_S
LATE_S = 3600.0  # a passage this much older than the latest says nothing about the present


@kernel
def absorb(
    records: Records,
    tests: Floats,
    rows: Indices,
    at: Floats,
    clock: Floats,
    times: Floats,
    horizon: float,
    settings: Settings,
) -> tuple[Floats, Floats]:
    """Learn passages in order. `clock` is `at` in local time; `tests` is `records["test"]`.

    Returns each passage's score (NaN on a little-known edge, infinite if held back) and, where it
    raised an alarm, the earlier and the recent mean. A `last` past `horizon` is not trusted.
    """
    scores, means = np.full(len(rows), np.nan), np.full((len(rows), 2), np.nan)
    for index in range(len(rows)):
        record, time, when = records[rows[index]], times[index], at[index]
        if record["count"] == 0:
            record["last"], record["level"], record["live"] = when, time, time
            record["live_variance"], record["live_shape"] = UNKNOWN, 1.0
            record["onset"] = record["visit"] = np.nan
            record["alarm_time"] = NEVER
        if when < horizon < record["last"]:
            record["last"], record["onset"], record["live_variance"] = when, np.nan, UNKNOWN
        late = when < record["last"] - LATE_S
        shape = usual_shape(record, clock[index], settings)
        score, wild = _judge(record, when, clock[index], time, shape, late, settings)
        if record["count"] >= KNOWN_AFTER:
            scores[index] = np.inf if wild else score
        if not late:
            earlier, recent = _test(record, tests, rows[index], clock[index], time)
            if earlier > 0:
                means[index, 0], means[index, 1] = earlier, recent
                record["alarm_time"] = when
                if math.isnan(record["onset"]) and settings.jump_score < np.inf:
                    _jump(record, when, recent, shape)
        if not wild:
            _file(record, when, clock[index], time, settings)
            if not late:
                _follow(record, when, time, shape, settings)
            record["count"] += 1
    return scores, means


@inline
def bin_of(clock: float) -> int:
    """Even bins are working days and odd ones weekends. 1 January 1970 was a Thursday."""
    day = math.floor(clock / DAY_S)
    return 2 * (math.floor(clock / BIN_S) % BINS) + int((day + 3) % 7 >= 5)


@inline
def scatter(record: Record) -> tuple[float, float]:
    """An edge's variance: from one passage to the next, and the part that persists for a while."""
    count = min(record["count"], MEMORY)
    total = (record["scatter"] * count + USUAL_SD**2 * USUAL_COUNT) / (count + USUAL_COUNT)
    total = max(total, 0.03**2)
    echo = record["echo"] * count / (count + USUAL_COUNT) - total / math.sqrt(count + USUAL_COUNT)
    lasting = min(max(echo, 0.01 * total), 0.9 * total)
    return total - lasting, lasting


@inline
def around(record: Record, clock: float, settings: Settings, today: bool) -> tuple[float, float]:
    """The precision and the mean of the times near a time of day, with or without this visit's."""
    weight = total = 0.0
    for step in range(-1, 2):
        near = clock + step * BIN_S
        closeness = 1 - abs((math.floor(near / BIN_S) + 0.5) * BIN_S - clock) / (1.5 * BIN_S)
        own = bin_of(near)
        own_weight, own_time = float(record["weights"][own]), float(record["times"][own])
        if not today and math.floor(near / BIN_S) == record["visit"]:
            own_weight, own_time = record["prior_weight"], record["prior_time"]
        # The other kind of day is a hint, worth less than one day of this kind.
        hint = record["weights"][own ^ 1]
        hint = hint / (1 + (hint + own_weight) * 2 * settings.visit_sd**2)
        weight += closeness * (own_weight + hint)
        total += closeness * (own_weight * own_time + hint * record["times"][own ^ 1])
    return weight, total / weight if weight > 0 else record["level"]


@inline
def usual_shape(record: Record, clock: float, settings: Settings) -> float:
    """By the edge's own past: its time at this time of day, as a multiple of its level."""
    weight, time = around(record, clock, settings, False)
    variance = settings.street_pattern_sd**2 + settings.edge_pattern_sd**2
    return 1 + gain(weight, time / record["level"], variance, settings) * (
        float(time / record["level"]) - 1
    )


@inline
def gain(weight: float, ratio: float, variance: float, settings: Settings) -> float:
    """How far to follow evidence that is `ratio` times what was expected."""
    if weight == 0 or variance == 0:
        return 0.0
    gap = 2 * (ratio - 1) / (ratio + 1)  # close to the logarithm, and bounded
    variance += settings.tail * max(gap * gap - 4 * (variance + 1 / weight), 0.0)
    return variance / (variance + 1 / weight)


@inline
def fading(record: Record, at: float, settings: Settings) -> float:
    """How much of what the latest passages showed still holds."""
    lasted = record["last"] - record["onset"]
    fade_s = settings.fade_s
    if lasted > 0 and at >= record["onset"]:
        fade_s += settings.persistence * lasted
    return math.exp(-abs(at - record["last"]) / fade_s)


@inline
def trust(record: Record) -> float:
    """How far the live time is to be believed, against the usual one."""
    lasting = scatter(record)[1] if math.isnan(record["onset"]) else 1.0
    return float(lasting / (lasting + record["live_variance"]))


@inline
def _judge(
    record: Record,
    at: float,
    clock: float,
    time: float,
    shape: float,
    late: bool,
    settings: Settings,
) -> tuple[float, bool]:
    """Score a passage, and say whether it is wild. A second surprise of a kind confirms both."""
    noise, lasting = scatter(record)
    usual, live = record["level"] * shape, record["live"] * shape / record["live_shape"]
    changed = not late and not math.isnan(record["onset"])
    kept = 0.0 if late else 1.0 if changed else trust(record) * fading(record, at, settings)
    expected = usual + kept * (live - usual)
    sd = math.sqrt(noise * (1 + 1 / (record["count"] + 1)) + lasting * (1 - 0.5 * kept))
    gap, residual = math.log(time / expected), math.log(time / usual)
    score, before = gap / sd, record["score"]
    known = record["count"] >= KNOWN_AFTER

    paired = score * before > 0 and min(abs(score), abs(before)) > 1.5
    cleared = changed and abs(score) > 2.5 and abs(residual) < 2 * sd and at > record["last"] + 600
    hour = (clock / BIN_S - record["wild_bin"] + BINS / 2) % BINS - BINS / 2
    recurs = score * record["wild_score"] > 0 and abs(hour) < 2
    wild = known and abs(score) > WILD_SCORE and abs(gap) > WILD_LOG
    if wild:
        record["wild_score"], record["wild_bin"] = score, clock / BIN_S % BINS
        recurs = recurs and abs(at - record["last"]) > LATE_S
    wild = wild and not (paired or cleared or recurs)
    record["score"] = score
    if known and not late and settings.jump_score < np.inf:
        if cleared:
            _jump(record, at, time, shape)
        elif paired and abs(score + before) > settings.jump_score:
            # The milder of the two, in case the other is wild.
            _jump(record, at, record["score_time"] if abs(before) < 2 * abs(score) else time, shape)
    record["score_time"] = time

    # A sudden change is no part of the scatter, so it is measured from the new time.
    if record["count"] > 0:
        residual = min(max(gap if changed else residual, -WILD_SCORE * sd), WILD_SCORE * sd)
        rate = 1 / min(record["count"], MEMORY)
        record["scatter"] += rate * (residual * residual - record["scatter"])
        record["echo"] += rate * (residual * record["residual"] - record["echo"])
        record["residual"] = residual
    return score, wild


@inline
def _jump(record: Record, at: float, time: float, shape: float) -> None:
    """Drop the stale sample, and start again from a time."""
    record["onset"], record["live"], record["live_shape"] = at, time, shape
    record["live_variance"], record["score"] = scatter(record)[0], 0.0
    record["last"] = max(at, record["last"])


@inline
def _test(
    record: Record, tests: Floats, row: int, clock: float, time: float
) -> tuple[float, float]:
    """Both samples' means if there is drift to report, or zeros.

    A change that earlier days showed at this time too is a rush hour, and no news.
    """
    own = bin_of(clock)
    weight, usual = float(record["weights"][own]), float(record["times"][own])
    if math.floor(clock / BIN_S) == record["visit"]:
        weight, usual = record["prior_weight"], record["prior_time"]
    if weight == 0:
        usual = tests[row, MEAN] if record["count"] else time
    record["novelty"] += (math.log(time / usual) - record["novelty"]) / 4
    alarm, earlier, recent = drifted(tests, row, time)
    if not alarm:
        return 0.0, 0.0
    is_news, was_news = record["novelty"] / math.log(recent / earlier) > 0.33, record["alarmed"]
    record["alarmed"] = is_news
    if not (is_news or was_news):
        return 0.0, 0.0
    return earlier, recent


@inline
def _follow(record: Record, at: float, time: float, shape: float, settings: Settings) -> None:
    """One step of a Kalman filter on the live time."""
    noise, lasting = scatter(record)
    wander = 2 * lasting * abs(at - record["last"]) / settings.fade_s
    if not math.isnan(record["onset"]):
        wander += 0.02 * noise
    variance = record["live_variance"] + (wander if at >= record["last"] else 0.0)
    step = 1 / (1 + (noise + (wander if at < record["last"] else 0.0)) / variance)
    live = record["live"] * shape / record["live_shape"]
    record["live"], record["live_shape"] = live + step * (time - live), shape
    record["live_variance"], record["last"] = step * noise, max(at, record["last"])
    is_usual = abs(math.log(record["live"] / (record["level"] * shape))) < 0.15
    if is_usual and at - record["onset"] > LATE_S:
        record["onset"] = np.nan


@inline
def _file(record: Record, at: float, clock: float, time: float, settings: Settings) -> None:
    """Add a passage to its half hour. One day's passages are alike, so they count as one visit."""
    weights, times, own = record["weights"], record["times"], bin_of(clock)
    visit_variance = settings.visit_sd**2
    ageing = max(math.exp(-abs(at - record["last"]) / AGEING_S), 0.25)
    if math.floor(clock / BIN_S) != record["visit"]:
        if at > record["last"]:
            for other in range(2 * BINS):
                weights[other] *= ageing
        record["visit"] = math.floor(clock / BIN_S)
        record["visit_count"] = record["visit_total"] = 0.0
        most = BIN_MEMORY / (visit_variance + scatter(record)[0])
        record["prior_weight"], record["prior_time"] = min(weights[own], most), times[own]
    record["visit_count"] += 1
    record["visit_total"] += time
    noise, lasting = scatter(record)
    weight = 1 / (visit_variance + lasting + noise / record["visit_count"])
    weight *= ageing if at < record["last"] else 1.0
    weights[own] = record["prior_weight"] + weight
    mean = record["visit_total"] / record["visit_count"]
    times[own] = record["prior_time"] + weight / weights[own] * (mean - record["prior_time"])

    # One step towards a robust mean over the day, which a few jammed hours hardly move.
    pattern = settings.street_pattern_sd**2 + settings.edge_pattern_sd**2
    precision = pull = total = 0.0
    for other in range(2 * BINS):
        if weights[other] > 0:
            variance = pattern + 1 / weights[other]
            gap = 2 * (times[other] - record["level"]) / (times[other] + record["level"])
            share = 1 / (variance + gap * gap / 4)
            precision, pull = precision + 1 / variance, pull + share
            total += share * times[other]
    record["level"], record["level_weight"] = total / pull, precision
