"""Words for a place whose own streets have no name."""

from routeq.network.network import Network

MOST_NODES = 400


def near_street(network: Network, node: int) -> str:
    """Such as "near Mill Lane": the name fewest junctions away, or "" if none is close."""
    if "highway" not in network.edge_texts:  # elsewhere, ids are the user's own and mean something
        return ""
    queue, seen = [node], {node}
    for here in queue:
        for move in network.moves_into(here):
            edge = network.moves.edge.item(move)
            if name := network.text("name", edge):
                return f"near {name}"
            if (tail := network.tail.item(edge)) not in seen and len(seen) < MOST_NODES:
                seen.add(tail)
                queue.append(tail)
    return ""
