"""Keeps the order in which the two sides draw from PyTorch's generator the same, and so the numbers too."""

from __future__ import annotations

from .graph import Graph, Node

DRAWS = "it draws from PyTorch's generator"


def follow_inductors_draws(graph: Graph) -> None:
    """Inductor moves a draw that reads no tensor, such as that of the seeds, wherever it likes."""
    draws = {node.name: node for node in graph.nodes if node.why_not_ours == DRAWS}
    launched = (name for launch in graph.inductor_launches for name in launch["nodes"])
    order = [*dict.fromkeys(name for name in launched if name in draws)]
    if order == [*draws]:
        return
    nodes = [node for node in graph.nodes if node.name not in draws or node.reads]
    for earlier, name in zip(["", *order], order):
        if not draws[name].reads:
            nodes.insert(_place_after(nodes, earlier), draws[name])
    places = {node.name: place for place, node in enumerate(nodes)}
    is_valid = len(nodes) == len(graph.nodes) and all(
        places[x] < places[node.name] for node in nodes for x in node.reads
    )
    if is_valid and sorted(order, key=places.__getitem__) == order:
        graph.nodes = nodes
    else:
        graph.leave("Inductor's code draws its random numbers in an order that ours cannot follow")


def _place_after(nodes: list[Node], call: str) -> int:
    """And after its items. With no call, after the inputs."""
    earlier = (i for i, node in enumerate(nodes) if node.name == call or node.kind == "input")
    place = max(earlier, default=-1) + 1
    while place < len(nodes) and nodes[place].kind == "item":
        place += 1
    return place
