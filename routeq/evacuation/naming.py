"""Words for a place whose own streets have no name."""

from routeq.network.network import Network

MOST_NODES = 400


def near_street(network: Network, node: int) -> str:
    """Such as "near Mill Lane": the name fewest junctions away, or "" if none is close."""
    if "highway" not in network.edge_texts:  # elsewhere, ids are the user's own and mean something
        return ""
    queue, seen, moves = [node], {node}, network.moves
    for here in queue:
        state = moves.first_state[here]
        leaving = moves.leaving[moves.first_out[state] : moves.first_out[state + 1]].tolist()
        for move in [*network.moves_into(here), *leaving]:
            edge = moves.edge.item(move)
            if name := network.text("name", edge):
                return f"near {name}"
            other = network.tail.item(edge) + network.head.item(edge) - here
            if other not in seen and len(seen) < MOST_NODES:
                seen.add(other)
                queue.append(other)
    return ""
