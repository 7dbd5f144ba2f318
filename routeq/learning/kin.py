"""Which edges are alike enough to share evidence: those of a street, and of a road class."""

import numpy as np

from routeq.kernels.arrays import Indices
from routeq.kernels.forecast import Kin
from routeq.kernels.kin import join_streets
from routeq.network.network import Network

STREET_EDGES = 32  # about two kilometres in a town
PATCH_CELLS, PATCH_M = 4, 2.0  # the least side of a patch of floor, which counts as a street


def find_kin(network: Network) -> Kin:
    """Edges with no name and no OSM way stand alone. Those with no class form one class."""
    none = np.zeros(len(network.tail), np.uint32)
    classes = network.edge_texts.get("highway", none)
    if network.cell_m:
        side = max(PATCH_CELLS * network.cell_m, PATCH_M)
        x, y = ((network.xy[network.tail] - network.xy.min(axis=0)) // side).astype(np.int64).T
        labels, most = x * (y.max() + 1) + y + 1, len(none)
    else:
        names, refs = (network.edge_texts.get(key, none) for key in ("name", "ref"))
        names = np.where(names, names, refs).astype(np.int64)
        ways = np.abs(np.nan_to_num(network.numbers("osmid")))
        labels = np.where(names, names * len(network.texts) + classes, -ways)
        most = STREET_EDGES
    label = np.where(labels != 0, _numbered(labels) + 1, 0).astype(np.uint32)
    first = join_streets(network.tail, network.head, label, most)
    return Kin(_numbered(first), _numbered(classes)[first == np.arange(len(first))])


def _numbered(labels: np.ndarray) -> Indices:
    return np.unique(labels, return_inverse=True)[1].astype(np.uint32)
