"""Reads Inductor's generated module, in C++ or Triton, so that tests need not trust the report.

A node is found by its function, so it must be its graph's only `sin`, `tanh` or the like.
"""

import ast
import re
from typing import NamedTuple

FUNCTIONS = ("sin", "cos", "tanh", "atan", "erf", "exp", "log1p")


def use_of(node):
    return re.compile(rf"(tmp\d+) = (?:std::|tl_math\.|libdevice\.){node}\(")


class Call(NamedTuple):
    name: str
    arguments: list
    source: str  # empty for a library's

    def loops(self):
        """A C++ function has several nests of loops, and a Triton kernel is one."""
        return re.split(r"^    \{$", self.source, flags=re.MULTILINE)

    def bound(self):
        """Its arguments by parameter."""
        parameters = re.search(rf"(?:void +kernel|def {self.name})\((.*?)\)", self.source, re.DOTALL)[1]
        bound = dict(zip(re.findall(r"\w+_ptr\d+", parameters), self.arguments))
        aliases = re.findall(r"auto (\w+_ptr\d+) = (in_out_ptr\d+);", self.source)
        return bound | {alias: bound[parameter] for alias, parameter in aliases}

    def config(self):
        fixed = re.search(r"config=(\{'XBLOCK.*?\})", self.source)
        return ast.literal_eval(fixed[1]) if fixed else None


def source_of(name, text):
    quoted = re.search(rf"^{name} = async_compile\.\w+\(.*?'''(.*?)'''", text, re.MULTILINE | re.DOTALL)
    if quoted:
        return quoted[1]
    body = re.search(rf"^def {name}\(.*\n(?:(?: .*)?\n)*", text, re.MULTILINE)
    return text[text.rindex("@triton_heuristics", 0, body.start()) : body.end()] if body else ""


class Code:
    def __init__(self, text):
        self.text = text
        self.calls = [
            Call(name, re.findall(r"\w+", arguments), "" if "." in name else source_of(name, text))
            for name, arguments in re.findall(
                r"^ +(cpp_fused\w*|triton_\w+(?=\.run)|extern_kernels\.\w+)(?:\.run)?\((.*)\)$", text, re.MULTILINE
            )
        ]
        # The buffer whose bytes each one takes.
        self.takes = dict(re.findall(r"(buf\d+) = .*; del (\w+) +# reuse", text))

    def calls_of(self, node):
        return [call for call in self.calls if use_of(node).search(call.source)]

    def loops_of(self, node):
        return [loop for call in self.calls for loop in call.loops() if use_of(node).search(loop)]

    def share_a_call(self, one, two):
        return any(use_of(two).search(call.source) for call in self.calls_of(one))

    def share_a_loop(self, one, two):
        return any(use_of(two).search(loop) for loop in self.loops_of(one))

    def uses(self, node):
        """Each line that uses the node's value, with its call."""
        for call in self.calls_of(node):
            for use in use_of(node).finditer(call.source):
                alive = call.source[use.end() :].split(f" {use[1]} = ")[0]
                yield from ((call, line) for line in alive.splitlines() if re.search(rf"\b{use[1]}\b", line))

    def stores(self, node):
        """The buffers that its value is written to, each with whether the kernel also reads it as an operand."""
        found = ((call, re.match(r" *(?:tl\.store\()?((in_)?out_ptr\d+)", line)) for call, line in self.uses(node))
        return {call.bound()[store[1]]: bool(store[2]) for call, store in found if store}

    def is_only_stored(self, node):
        return all("out_ptr" in line for _, line in self.uses(node))

    def is_loaded(self, node):
        """Whether a call that does not compute it is given its buffer."""
        others = [call for call in self.calls if call not in self.calls_of(node)]
        return any(buffer in call.arguments for buffer in self.stores(node) for call in others)

    def former(self, buffer):
        """The buffer whose bytes it takes, passing over those that only live inside one call."""
        old = self.takes.get(buffer)
        return old if old is None or any(old in call.arguments for call in self.calls) else self.former(old)

    def taken_by(self, node):
        return [old for buffer in self.stores(node) if (old := self.former(buffer))]

    def overwritten_by(self, node):
        in_place = [buffer for buffer, is_read in self.stores(node).items() if is_read]
        return [self.former(buffer) or self.takes[buffer] for buffer in in_place]

    def products(self):
        return [call.arguments[-1] for call in self.calls if call.name == "extern_kernels.mm"]
