import networkx as nx
import pytest

import routeq


@pytest.fixture
def office(samples):
    return routeq.open(samples / "office.txt")


@pytest.fixture
def village():
    """Makes three places on the Earth, with one text as every name and as the credit."""

    def village(text):
        graph = nx.Graph(crs="EPSG:4326", credit=text)
        for node, (x, y) in enumerate([(-51.23, -30.03), (-51.22, -30.03), (-51.22, -30.02)]):
            graph.add_node(node, x=x, y=y, name=f"{text} {node}")
        graph.add_edges_from([(0, 1), (1, 2)], length=1200, name=text)
        return routeq.Router(graph)

    return village


@pytest.fixture(
    params=[
        "<b>{{7*7}}",
        "</script><!-- <img src=x onerror=alert(1)> {% if %} {0} `${1}` $x$ \\ \"' &amp; 出口",
    ]
)
def awkward(request):
    return request.param
