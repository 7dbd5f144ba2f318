"""A time slider for any map: draw one `slider`, and a `timed` layer for each thing that changes."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from routeq.render.layers import Layer


class Frame(NamedTuple):
    """Lines, areas, points or an image, shown from one time until just before another."""

    layer: Layer
    from_s: float
    until_s: float = math.inf


def slider(times_s: Sequence[float], captions: Sequence[str], *, start: int = 0) -> Layer:
    """It stops at each of the times and shows that caption. `start` is the first stop's index."""
    stops = {"times": list(map(float, times_s)), "captions": list(captions), "start": start}
    return Layer({"kind": "slider", **stops})


def timed(frames: Iterable[Frame]) -> Layer:
    """One entry in the legend, with the label and key of the first frame."""
    drawn = [frame for frame in frames if frame.layer.data.get("paths", True)]
    if not drawn:
        return Layer({"kind": "timed", "paths": None})
    legend = {key: drawn[0].layer.data[key] for key in ("label", "key", "styles")}
    listed = [
        {"from": from_s, "until": until_s if until_s < math.inf else None, "layer": layer.data}
        for layer, from_s, until_s in drawn
    ]
    return Layer({"kind": "timed", "frames": listed, **legend})
