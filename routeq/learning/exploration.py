"""Exploration for a fleet: now and then a trip is planned as if doubtful streets were quick."""

import numpy as np

from routeq.kernels.arrays import Floats
from routeq.learning.model import Model

EPSILON, RESET_EPSILON = 0.03, 0.1
RESET_S = 3 * 3600.0  # how long epsilon takes to fall back after drift
UNTRIED_SD = 0.15


def epsilons(model: Model, at: float) -> Floats:
    """By street: the chance that a trip explores it. Drift resets it on the streets that meet."""
    network, street = model.network, model.kin.street
    raised = np.exp(-np.abs(at - model.records["alarm_time"]) / RESET_S)
    drifted, by_node = raised > 0.01, np.zeros(len(network.node_ids))
    by_street = np.zeros(len(model.kin.road_class))
    if drifted.any():
        for ends in (network.tail, network.head):
            np.maximum.at(by_node, ends[model.edges[drifted]], raised[drifted])
        np.maximum.at(by_street, street, np.maximum(by_node[network.tail], by_node[network.head]))
    return EPSILON + (RESET_EPSILON - EPSILON) * by_street


def hopeful_times(model: Model, at: float, rng: np.random.Generator) -> Floats:
    """The times for one exploring trip. Most often they are the expected ones, as they are."""
    times, draw = model.forecast(at).times, rng.random()
    if draw >= RESET_EPSILON:
        return times
    explored = epsilons(model, at) > draw
    if not explored.any():
        return times
    # An edge is in doubt if it was seldom driven, or was slow and has not been driven since.
    edges, records = model.edges, model.records
    unseen = -np.expm1(-np.abs(at - records["last"]) / model.priors.fade_s)
    delay = np.log(np.maximum(times[edges] / model.scale_s[edges], 1))
    hope = UNTRIED_SD * rng.uniform(0, 1, len(explored))[model.kin.street]
    hope[edges] = np.maximum(hope[edges] / np.sqrt(1 + records["count"]), unseen * delay)
    return np.asarray(times * np.exp(-hope * explored[model.kin.street]))
