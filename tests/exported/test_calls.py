"""Attention, convolution and the other launches of whole models, against PyTorch running the same text."""

import shutil
import unittest
from concurrent.futures import ThreadPoolExecutor

import torch
from exported import CpuQueue, ExportTest, follow_heading, forward, load, needs_gpu


def convolution(dtype, x, w, y, form):
    """Forward and backward. `form` is the arguments after the bias."""
    return forward(
        f'x: "{dtype}{x}", w: "{dtype}{w}", g: "{dtype}{y}"',
        f"y = aten.convolution.default(x, w, None, {form})",
        f"both = aten.convolution_backward.default(g, x, w, None, {form}, [True, True, False])",
        "of_x = both[0]",
        "of_w = both[1]",
        "return (y, of_x, of_w)",
    )


CONVOLUTIONS = (
    convolution("f32", [2, 4, 10, 9], [6, 2, 3, 2], [2, 6, 5, 7], "[2, 1], [1, 0], [1, 2], False, [0, 0], 2"),
    convolution("f32", [2, 3, 5], [3, 4, 3], [2, 4, 10], "[2], [1], [1], True, [1], 1"),
    # Its output padding reaches past the last step, which no plain convolution's padding can say.
    convolution("f32", [1, 2, 5], [2, 2, 2], [1, 2, 8], "[1], [1], [3], True, [2], 1"),
)


def attention(dtype, width, mask="None", causal=False):
    """Forward and backward, of two heads."""
    tensors = ", ".join(f'{name}: "{dtype}[2, 2, 96, {width}]"' for name in "qkvg")
    return forward(
        f'{tensors}, bias: "{dtype}[2, 1, 96, 96]"',
        "wide = aten.expand.default(bias, [2, 2, 96, 96])",
        f"made = aten._scaled_dot_product_efficient_attention.default(q, k, v, {mask}, True, 0.0, {causal})",
        *(f"{name} = made[{item}]" for item, name in enumerate(("out", "sums", "seed", "offset"))),
        "all = aten._scaled_dot_product_efficient_attention_backward.default("
        f"g, q, k, v, {mask}, out, sums, seed, offset, 0.0, [True, True, True, False], {causal})",
        *(f"of_{name} = all[{item}]" for item, name in enumerate("qkv")),
        "return (out, of_q, of_k, of_v)",
    )


ATTENTIONS = (attention("bf16", 64, causal=True), attention("f16", 32, "wide"), attention("f32", 24, "wide"))
DECODE = forward(
    'q: "bf16[2, 4, 1, 20]", k: "bf16[2, 2, 700, 20]", v: "bf16[2, 2, 700, 20]"',
    "out = aten.scaled_dot_product_attention.default(q, k, v, enable_gqa = True)",
    "return (out,)",
)
SORTED = forward(
    'x: "f32[5, 300]"', "both = aten.sort.stable(x, stable = True)", "y = both[0]", "at = both[1]", "return (y, at)"
)
GROUPED = forward(
    'a: "bf16[512, 64]", b: "bf16[4, 256, 64]", ends: "i32[4]"',
    "t = aten.permute.default(b, [0, 2, 1])",
    "c = aten._grouped_mm.default(a, t, ends)",
    "return (c,)",
)
SCALED = forward(
    'a: "f8e4m3fn[32, 64]", b: "f8e4m3fn[48, 64]", s: "f32[]", u: "f32[]", bias: "bf16[48]"',
    "t = aten.permute.default(b, [1, 0])",
    "c = aten._scaled_mm.default(a, t, s, u, bias, None, torch.bfloat16)",
    "return (c,)",
)
ADDED_ROWS = forward(
    'table: "f32[100, 32]", at: "i64[7]", rows: "f32[7, 32]"',
    "added = aten.index_put_.default(table, [at], rows, True)",
    "return ()",
)
LINEAR = 'x: "bf16[40, 32]", w: "bf16[32, 48][1, 32]", b: "bf16[48]", r: "bf16[40, 48]", u: "bf16[32, 48][1, 32]"'
# No generated kernel is left in these.
LIBRARY_ONLY = (
    forward(
        'x: "bf16[2, 8, 5, 6][240, 1, 48, 8]", w: "bf16[8, 8, 3, 3][72, 1, 24, 8]", b: "bf16[8]"',
        "z = aten.convolution.default(x, w, b, [1, 1], [1, 1], [1, 1], False, [0, 0], 1)",
        "s = aten.add.Tensor(z, x)",
        "y = aten.relu.default(s)",
        "return (y,)",
    ),
    forward(
        LINEAR,
        "z = aten.addmm.default(b, x, w)",
        "s = aten.add.Tensor(z, r)",
        "y = aten.relu.default(s)",
        "return (y,)",
    ),
    forward(
        LINEAR, "z = aten.addmm.default(b, x, w)", "y = aten.gelu.default(z, approximate = 'tanh')", "return (y, z)"
    ),
    forward(LINEAR, "k = aten.mm.default(x, w)", "v = aten.mm.default(x, u)", "return (k, v)"),
)
GATED = forward(
    'x: "bf16[3, 256]", w: "bf16[256, 512][1, 256]", u: "bf16[256, 512][1, 256]"',
    "h = aten.tanh.default(x)",
    "gate = aten.mm.default(h, w)",
    "up = aten.mm.default(h, u)",
    "y = aten.mul.Tensor(gate, up)",
    "return (y,)",
)
WINDOWED = forward(
    'q: "bf16[1, 2, 96, 32]", k: "bf16[1, 2, 96, 32]", v: "bf16[1, 2, 96, 32]"',
    "at = aten.arange.default(96, device = 'cuda')",
    "row = aten.unsqueeze.default(at, 1)",
    "back = aten.sub.Tensor(row, at)",
    "past = aten.ge.Scalar(back, 0)",
    "near = aten.lt.Scalar(back, 21)",
    "seen = aten.logical_and.default(past, near)",
    "out = aten.scaled_dot_product_attention.default(q, k, v, seen)",
    "return (out,)",
)
PATCHES = convolution("bf16", [2, 3, 16, 16], [16, 3, 4, 4], [2, 16, 4, 4], "[4, 4], [0, 0], [1, 1], False, [0, 0], 1")
ALL = (*CONVOLUTIONS, *ATTENTIONS, DECODE, SORTED, GROUPED, SCALED, ADDED_ROWS, *LIBRARY_ONLY, GATED, WINDOWED, PATCHES)


class Calls(ExportTest):
    def assert_as_pytorch(self, graph, module, device):
        inputs = module.example_inputs(device)
        copies = [each.clone() for each in inputs]
        (eager := self.folder / f"eager_{self.exports}.py").write_text(f"import torch\n{graph}")
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            expected = (*load(eager).forward(None, *copies), *copies)
        for actual, wanted in zip((*module.run(*inputs), *inputs), expected, strict=True):
            tolerance = {torch.bfloat16: 2e-2, torch.float16: 3e-3, torch.float32: 1e-5}.get(wanted.dtype, 0)
            largest = wanted.double().abs().max().item()
            torch.testing.assert_close(actual.double(), wanted.double(), rtol=0, atol=tolerance * largest)


class WithoutGpu(Calls):
    def test_pytorch_runs_each_convolution(self):
        for graph in CONVOLUTIONS:
            module = self.module(graph)
            CpuQueue(module)
            self.assert_as_pytorch(graph, module, "cpu")

    def test_pytorch_runs_each_epilogue_and_batch(self):
        for graph in LIBRARY_ONLY:
            module = self.module(graph)
            CpuQueue(module)
            self.assertEqual(len(module._KERNELS), 0)
            self.assert_as_pytorch(graph, module, "cpu")

    def test_a_matvec_kernel_builds_for_an_older_gpu(self):
        module = self.module(GATED)
        self.assertIn(b"sm_80", module._compile(module._PRELUDE, "sm_80", module._KERNELS[0]))

    def test_a_window_needs_no_mask(self):
        self.assertIn("in a window of 21", self.export(WINDOWED).read_text())

    def test_tf32_is_set_aside_and_put_back(self):
        module, settings = self.module(CONVOLUTIONS[0]), torch.backends.cudnn.conv
        self.assertEqual(settings.fp32_precision, "tf32")
        with module._convolving_without_tf32():
            self.assertEqual(settings.fp32_precision, "ieee")
        self.assertTrue(torch.backends.cudnn.allow_tf32)

    def test_generated_kernels_run_the_attention_that_pytorch_refuses(self):
        module, launched = self.module(ATTENTIONS[0]), []
        CpuQueue(module).launch = lambda kernel, *_: launched.append(kernel)
        module.run(*module.example_inputs("cpu"))
        spare = [kernel for kernel in launched if kernel not in module._KERNELS]
        self.assertEqual(len(spare), 3)
        self.assertIn(spare[0].name.encode(), module._compile(module._PRELUDE, "sm_80", spare[0]))

    def test_groups_end_in_order(self):
        self.assertEqual(self.module(GROUPED).example_inputs("cpu")[2].tolist(), [128, 256, 384, 512])

    def test_kernels_with_wgmma_are_built_for_sm_90a(self):
        self.assertIn(
            "nvcc -gencode=arch=compute_90a,code=sm_90a",
            self.export(GROUPED, "--arch", "sm_90", ending=".cu").read_text(),
        )
        module = self.module(GROUPED, "--arch", "sm_90")
        self.assertIn(b"sm_90a", module._compile(module._PRELUDE, "sm_90", module._KERNELS[0]))

    def test_a_program_says_where_its_times_are_not_cudnns(self):
        self.assertIn("times are not cuDNN's", self.export(ATTENTIONS[0], ending=".cu").read_text())
        self.assertNotIn("cuDNN's", self.export(ATTENTIONS[2], ending=".cu").read_text())


@needs_gpu
class OnGpu(Calls):
    def test_modules_agree_with_pytorch(self):
        for graph in ALL:
            with self.subTest(graph):
                self.assert_as_pytorch(graph, self.module(graph), "cuda")

    def test_generated_kernels_stand_in(self):
        self.assert_as_pytorch(CONVOLUTIONS[0], self.module(CONVOLUTIONS[0], "--set", "y.impl=generated"), "cuda")
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.EFFICIENT_ATTENTION):
            self.assert_as_pytorch(ATTENTIONS[0], self.module(ATTENTIONS[0]), "cuda")

    @unittest.skipUnless(shutil.which("nvcc"), "there is no nvcc")
    def test_programs_pass_their_own_check(self):
        sources = [self.export(graph, ending=".cu") for graph in ALL]
        with ThreadPoolExecutor() as threads:
            for graph, output in zip(ALL, threads.map(follow_heading, sources)):
                with self.subTest(graph):
                    self.assertRegex(output, "(?s)Check passed.*exit 0$")
