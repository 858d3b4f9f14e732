"""Exports graphs with the program that $FUSESCOPE names, and loads the modules."""

import importlib.util
import os
import re
import subprocess
import sys
import tempfile
import unittest
from contextlib import nullcontext
from pathlib import Path

import torch

DATA = Path(__file__).resolve().parents[1] / "data"
needs_gpu = unittest.skipUnless(torch.cuda.is_available(), "there is no GPU")


def forward(parameters, *statements):
    """FX text, in which `aten.` and `c10d.` stand for their namespaces."""
    lines = (
        line.replace("aten.", "torch.ops.aten.").replace("c10d.", "torch.ops._c10d_functional.") for line in statements
    )
    return f"def forward(self, {parameters}):\n" + "".join(f"    {line}\n" for line in lines)


def load(file):
    spec = importlib.util.spec_from_file_location(file.stem, file)
    module = sys.modules[file.stem] = importlib.util.module_from_spec(spec)  # torch.compile looks for it there
    spec.loader.exec_module(module)
    return module


def follow_heading(source):
    """What the program prints, after the commands that its heading gives."""
    commands = " && ".join(re.findall(r"^// (?:Build|Run): +(.*)", source.read_text(), re.MULTILINE))
    done = subprocess.run(commands, shell=True, cwd=source.parent, capture_output=True, text=True, check=False)
    return f"{done.stdout}{done.stderr}exit {done.returncode}"


class CpuQueue:
    """Stands in for the GPU. Kernels are only noted, so a plan of matmuls and collectives runs whole."""

    def __init__(self, module):
        self.arguments = []
        module._open_queue = lambda plan, device: nullcontext(self)
        module._aligned = lambda kind, tensor: tensor  # it counts on how CUDA allocates

    def empty(self, kind):
        return kind.empty("cpu").zero_()

    def launch(self, kernel, blocks, threads, *tensors):
        self.arguments = list(tensors)


class ExportTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.exports = 0
        torch.manual_seed(0)

    def export(self, graph, *options, ending=".py"):
        """`graph` is a file, or FX text."""
        self.exports += 1
        file = self.folder / f"{self._testMethodName}_{self.exports}{ending}"
        if isinstance(graph, str):
            file.with_suffix(".txt").write_text(graph)
            graph = file.with_suffix(".txt")
        command = [os.environ["FUSESCOPE"], "export", graph, "-o", file, *options]
        environment = os.environ | {"XDG_DATA_HOME": str(self.folder)}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stderr)
        return file

    def module(self, graph, *options):
        return load(self.export(graph, *options))

    def assert_equal(self, actual, expected):
        torch.testing.assert_close(actual, expected, rtol=0, atol=0)
