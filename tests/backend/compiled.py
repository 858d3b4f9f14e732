"""What the back end's tests share. They run on the GPU if there is one, and else on the emulator."""

import contextlib
import copy
import unittest
import warnings
from unittest import mock

import torch

import fusescope
from fusescope import dispatch

ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"
OURS = {"kernels": "fusescope"} | ({} if ON_GPU else {"device": "emulator"})
needs_gpu = unittest.skipUnless(ON_GPU, "there is no GPU")


def compiled(function, dynamic=None, **options):
    return torch.compile(function, backend="fusescope", dynamic=dynamic, options=OURS | options)


@contextlib.contextmanager
def only_ours(kind):
    """As when kernels="auto" finds us faster for one graph of a pair."""
    with mock.patch.object(
        dispatch, "why_not_measured", lambda graph, _: "" if graph.kind == kind else "a test says so"
    ):
        yield


def randn(*shape, **options):
    return torch.randn(*shape, device=DEVICE, **options)


def with_twin(model):
    return model.to(DEVICE), copy.deepcopy(model)


class BackendTest(unittest.TestCase):
    """A fallback that warns is an error."""

    def setUp(self):
        torch.compiler.reset()
        torch.manual_seed(0)
        torch.backends.cudnn.conv.fp32_precision = "ieee"
        self.enterContext(warnings.catch_warnings())
        warnings.filterwarnings("error", message="Fusescope")
        self.earlier = len(fusescope.report())

    def graphs(self):
        return fusescope.report()[self.earlier :]

    def left_to_inductor(self):
        return [launch for graph in self.graphs() for launch in graph["launches"] if launch["by"] == "inductor"]

    def assert_ours(self, graphs, but=()):
        """`but` has a part of the name of each op that PyTorch may run."""
        self.assertEqual(len(self.graphs()), graphs, self.graphs())
        for graph in self.graphs():
            self.assertTrue(any(launch["by"] == "fusescope" for launch in graph["launches"]), graph)
        self.assertEqual([each for each in self.left_to_inductor() if not any(op in each["name"] for op in but)], [])

    def assert_close(self, got, wanted, tolerance=2e-4):
        torch.testing.assert_close(got, wanted, rtol=tolerance, atol=tolerance)

    def assert_same_gradients(self, model, twin, tolerance=2e-4):
        gradients = [{name: weight.grad for name, weight in each.named_parameters()} for each in (model, twin)]
        self.assert_close(*gradients, tolerance)
