"""Questions about the nodes of an FX graph, and the one edit that steering makes to it."""

import operator
from collections.abc import Iterator

import torch
from torch.fx import Node

# Copies of a node multiply the copies of its operands, so a chain of them needs a bound.
MOST_COPIES = 16


def is_item(node: Node) -> bool:
    """Whether it picks one of a call's results."""
    return node.target is operator.getitem and isinstance(node.args[0], Node)


def is_view(node: Node) -> bool:
    if is_item(node):
        return is_view(node.args[0])
    return bool(getattr(node.target, "is_view", False)) or str(node.target) == "aten._unsafe_view.default"


def is_computed(node: Node) -> bool:
    """Whether it is a call that makes tensors, and neither a view nor an item."""
    values = node.meta.get("val")
    values = values if isinstance(values, tuple | list) else [values]
    makes_tensors = any(isinstance(value, torch.Tensor) for value in values)
    return node.op == "call_function" and makes_tensors and not is_view(node) and not is_item(node)


def is_pointwise(node: Node) -> bool:
    tags = getattr(node.target, "tags", ())
    pointwise = torch.Tag.pointwise in tags or str(node.target) == "prims.convert_element_type.default"
    return pointwise and torch.Tag.nondeterministic_seeded not in tags and not node.is_impure()


def base_of(node: Node) -> Node:
    while is_view(node):
        node = node.args[0]
    return node


def call_of(node: Node) -> Node:
    """The node whose work makes this value."""
    while is_view(node) or is_item(node):
        node = node.args[0]
    return node


def results_of(node: Node) -> list[Node]:
    return [user for user in node.users if is_item(user)] or [node]


def readers_of(node: Node) -> Iterator[Node]:
    for user in node.users:
        if is_view(user) or is_item(user):
            yield from readers_of(user)
        elif is_computed(user):
            yield user


def name_of(node: Node) -> str:
    """A copy goes by its original's name."""
    return str(node.meta.get("fusescope_copy_of", node.name))


def copy_for_each_user(node: Node) -> None:
    """Inductor inlines a pointwise node that has one user."""
    users = sorted(node.users, key=lambda user: user.op != "output")
    for user in users[1 : 1 + MOST_COPIES]:
        with node.graph.inserting_after(node):  # ahead of anything that updates its operands
            copy = node.graph.node_copy(node)
        copy.meta["fusescope_copy_of"] = name_of(node)
        user.replace_input_with(node, copy)
