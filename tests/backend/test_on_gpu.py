"""What only a GPU can show."""

import itertools
import threading

import torch
import torch.nn.functional as F
from compiled import BackendTest, compiled, needs_gpu, only_ours, randn, with_twin
from small_models import Llama, ResNet
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from fusescope import choice, dispatch


def attend(x, mask):
    return F.scaled_dot_product_attention(*(x * 0.5), mask, is_causal=mask is None) * 2


def batch_for_resnet():
    return randn(16, 3, 32, 32), torch.randint(5, (16,), device="cuda")


@needs_gpu
class Streams(BackendTest):
    def test_it_runs_on_the_current_stream(self):
        step = compiled(lambda x: (x * 2).sum(0))
        x, stream = randn(4096, 512), torch.cuda.Stream()
        step(x)
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            torch.cuda._sleep(200_000_000)
            x.fill_(1)
            result = step(x)
        stream.synchronize()
        self.assert_close(result, torch.full_like(result, 8192))
        self.assert_ours(graphs=1)

    def test_streams_overlap_on_threads_of_their_own(self):
        def step(x, w):
            return (x @ w).relu().sum(0), x.square().sum(0)

        ours, w = compiled(step), randn(64, 64)
        inputs = [randn(1 << 15, 64) for _ in range(4)]
        wanted = [ours(x, w) for x in inputs]
        torch.cuda.synchronize()
        results = {}

        def work(i):
            with torch.cuda.stream(torch.cuda.Stream()):
                results[i] = [ours(inputs[i], w) for _ in range(200)]

        threads = [threading.Thread(target=work, args=(i,)) for i in range(4)]
        for action in (threading.Thread.start, threading.Thread.join):
            for thread in threads:
                action(thread)
        torch.cuda.synchronize()
        self.assert_close(wanted[0], step(inputs[0], w), 1e-3)
        self.assertTrue(
            all(torch.equal(a, b) for i in range(4) for each in results[i] for a, b in zip(each, wanted[i]))
        )
        self.assert_ours(graphs=1)


@needs_gpu
class CudaGraphs(BackendTest):
    def test_reduce_overhead_trains(self):
        model, twin = with_twin(ResNet())
        step = compiled(model, **{"triton.cudagraphs": True})
        skips = torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]
        for _ in range(5):
            inputs = batch_for_resnet()
            for each, loss in ((model, step), (twin, twin)):
                each.zero_grad()
                loss(*inputs).backward()
            self.assert_same_gradients(model, twin)
        self.assert_close(dict(model.named_buffers()), dict(twin.named_buffers()))
        self.assert_ours(graphs=2)
        self.assertEqual(torch._dynamo.utils.counters["inductor"]["cudagraph_skips"], skips)
        with torch.profiler.profile() as profile:
            step(*inputs)
        self.assertIn("cudaGraphLaunch", {event.name for event in profile.events()})

    def test_reduce_overhead_draws_new_numbers_and_is_measured(self):
        step = torch.compile(lambda x: F.dropout(x.exp(), 0.5), backend="fusescope", mode="reduce-overhead")
        x = randn(1000)
        masks = [(step(x) == 0).tolist() for _ in range(5)]
        self.assertEqual(len(set(map(tuple, masks))), 5)
        self.assertIn("measured", self.graphs()[0]["launches"][-1]["why"])

    def test_the_users_own_graph_keeps_its_tables(self):
        step = compiled(lambda tensors: torch._foreach_add_(tensors, 1.0))
        tensors = [torch.zeros(size, device="cuda") for size in range(1, 200)]
        step(tensors)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            step(tensors)
        step([torch.zeros_like(each) for each in tensors])
        for _ in range(3):
            graph.replay()
        self.assertEqual(torch.cat(tensors).unique().tolist(), [4])
        self.assert_ours(graphs=1)

    def test_the_users_own_graph_of_library_calls(self):
        model = ResNet().cuda().eval().requires_grad_(False)
        step, inputs = compiled(model), batch_for_resnet()
        step(*inputs)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            loss = step(*inputs)
        inputs[0].mul_(3)
        graph.replay()
        self.assert_close(loss, model(*inputs))


@needs_gpu
class Switches(BackendTest):
    def errors(self, function, settings, *inputs):
        """With the switch off, on, and off again."""
        self.addCleanup(setattr, settings, "fp32_precision", settings.fp32_precision)
        exact, step, found = function(*(each.double() for each in inputs)), compiled(function), []
        for precision in ("ieee", "tf32", "ieee"):
            settings.fp32_precision = precision
            found.append(((step(*inputs) - exact).norm() / exact.norm()).item())
        self.assertEqual(self.left_to_inductor(), [])
        self.assertEqual([error > 2e-5 for error in found], [False, True, False], found)

    def test_tf32_matmuls(self):
        self.errors(lambda a, b: a @ b + 1, torch.backends.cuda.matmul, randn(512, 512), randn(512, 512))

    def test_tf32_convolutions(self):
        inputs = (
            each.contiguous(memory_format=torch.channels_last) for each in (randn(8, 64, 32, 32), randn(64, 64, 3, 3))
        )
        self.errors(lambda x, w: F.conv2d(x, w) + 1, torch.backends.cudnn.conv, *inputs)

    def test_deterministic_gradients(self):
        torch.use_deterministic_algorithms(True)
        self.addCleanup(torch.use_deterministic_algorithms, False)
        model = Llama(64, 256, heads=4, groups=2, length=1024).to("cuda", torch.bfloat16)
        step, ids = compiled(model), torch.randint(64, (4, 1024), device="cuda")
        gradients = [torch.autograd.grad(step(ids), list(model.parameters())) for _ in range(4)]
        self.assert_close(gradients[1:], gradients[:-1], 0)
        self.assert_ours(graphs=2, but=["index", "scatter", "embedding"])


@needs_gpu
class Attention(BackendTest):
    def test_a_backward_reads_what_the_other_sides_forward_saved(self):
        mask = torch.rand(2, 1, 70, 70, device="cuda") > 0.3
        mask[0, :, 5] = False
        cases = [
            (SDPBackend.FLASH_ATTENTION, None),
            (SDPBackend.EFFICIENT_ATTENTION, mask),
            (SDPBackend.CUDNN_ATTENTION, mask),
        ]
        for (backend, shown), kind in itertools.product(cases, ("forward", "backward")):
            with self.subTest(backend=backend, kind=kind), sdpa_kernel(backend), only_ours(kind):
                torch.compiler.reset()
                x = randn(3, 2, 4, 70, 64, dtype=torch.bfloat16, requires_grad=True)
                upstream = randn(2, 4, 70, 64, dtype=torch.bfloat16)
                upstream[0, :, 5] = 0  # PyTorch's own kernels disagree about a row that sees nothing
                gradients = [torch.autograd.grad(each(x, shown), x, upstream) for each in (compiled(attend), attend)]
                self.assert_close(*gradients, 0.05)
                self.assertEqual(
                    sum(graph["launches"][0]["why"] == "a test says so" for graph in self.graphs()[-2:]), 1
                )


@needs_gpu
class Auto(BackendTest):
    def test_a_first_call_is_timed_without_a_trace(self):
        def step(total, x):
            total += 1
            return F.dropout(x * total, 0.5)

        x, total = randn(100), torch.zeros(100, device="cuda")
        ours = compiled(step, kernels="auto")
        torch.manual_seed(3)
        first = ours(total, x)
        self.assertEqual(total.unique().tolist(), [1])
        torch.manual_seed(3)
        self.assert_close(ours(total.zero_(), x), first, 0)
        self.assertRegex(self.graphs()[0]["launches"][-1]["why"], r"measured.* us with Fusescope.* us with Inductor")

    def test_what_we_run_slower_stays_with_inductor(self):
        step = compiled(lambda x: x.exp().sin().cos().abs() + 1, kernels="auto", set=["*.fuse=off"])
        step(randn(1 << 26))
        self.assertEqual({launch["by"] for launch in self.graphs()[0]["launches"]}, {"inductor"})
        self.assertFalse(self.graphs()[0]["decisions"][0]["followed"])
        self.assertIn("measured", self.graphs()[0]["decisions"][0]["why"])

    def test_a_large_backward_is_timed_on_the_users_own_calls(self):
        model, twin = with_twin(nn.Sequential(nn.Linear(256, 256), nn.GELU(), nn.Linear(256, 256), nn.Tanh()))
        step = compiled(lambda x: model(x).mean(), kernels="auto")
        x = randn(2 * choice.MOST_COPIED_BYTES // 1024, 256)
        twin(x).mean().backward()
        for _ in range(34):
            model.zero_grad()
            step(x).backward()
            self.assert_same_gradients(model, twin)
        self.assertFalse(dispatch.is_settling())
        self.assertIn("measured", self.graphs()[1]["launches"][0]["why"])
