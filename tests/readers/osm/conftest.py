from xml.sax.saxutils import quoteattr

import pytest


def _tags(text):
    pairs = text.items() if isinstance(text, dict) else (t.split("=", 1) for t in text.split())
    return "".join(f"<tag k={quoteattr(k)} v={quoteattr(v)}/>" for k, v in pairs)


@pytest.fixture
def osm_file(tmp_path):
    """Write a made-up map. Node 23 is at row 2, column 3 of a 111 m grid on the equator.

    Ways are (nodes, tags), numbered from 1. Restrictions are (from, via, to, tags), where via is
    a node or a list of ways. Tags are a dict or "key=value key=value".
    """

    def write(ways, node_tags=None, restrictions=(), absent=()):
        node_tags = node_tags or {}
        lines = [
            f'<node id="{n}" lat="{abs(n) // 10 / 1000}" lon="{abs(n) % 10 / 1000}">'
            f"{_tags(node_tags.get(n, ''))}</node>"
            for n in sorted({n for nodes, _ in ways for n in nodes}.union(node_tags) - {*absent})
        ]
        for number, (nodes, tags) in enumerate(ways, start=1):
            refs = "".join(f'<nd ref="{n}"/>' for n in nodes)
            lines.append(f'<way id="{number}">{refs}{_tags(tags)}</way>')
        for number, (source, via, target, tags) in enumerate(restrictions, start=1):
            vias = [("way", w) for w in via] if isinstance(via, list) else [("node", via)]
            members = [("way", source, "from"), *((*v, "via") for v in vias), ("way", target, "to")]
            text = "".join(
                f'<member type="{t}" ref="{r}" role="{role}"/>' for t, r, role in members
            )
            lines.append(
                f'<relation id="{number}">{text}{_tags("type=restriction")}{_tags(tags)}</relation>'
            )
        path = tmp_path / "map.osm"
        path.write_text("\n".join(['<osm version="0.6">', *lines, "</osm>"]), encoding="utf-8")
        return path

    return write
