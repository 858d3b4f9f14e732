"""Exported modules against eager PyTorch, and exported programs against their own check."""

import math
import shutil
import unittest
from concurrent.futures import ThreadPoolExecutor

import graphs
import torch
from exported import DATA, ExportTest, follow_heading, forward, needs_gpu

QUOTIENT = forward(
    'a: "f32[65536]", b: "f32[65536]"', "q = aten.div.Tensor(a, b)", "whole = aten.floor.default(q)", "return (whole,)"
)
# The product is added to before it is rounded to 16 bits.
WIDE_PRODUCT = forward(
    'c: "bf16[2, 16, 16]", a: "bf16[2, 16, 32]", b: "bf16[2, 32, 16]"',
    "d = aten.baddbmm.default(c, a, b, alpha = 0.5)",
    "return (d,)",
)
EXCHANGE = forward(
    'x: "f32[3, 4]"',
    "moved = c10d.all_to_all_single.default(x, [1, 4], [1, 2], '0')",
    "done = c10d.wait_tensor.default(moved)",
    "y = aten.neg.default(done)",
    "return (y,)",
)


@needs_gpu
class Modules(ExportTest):
    def test_the_plan_is_for_the_gpu_at_hand(self):
        self.assertIn(f"Target:    {torch.cuda.get_device_name(0)} (", self.module(QUOTIENT).__doc__)

    def test_long_rows_run_as_shaped_for_this_gpu_and_for_the_oldest(self):
        for graph in (graphs.LONG_ROWS, graphs.WIDE_ROWS):
            for options in ((), ("--arch", "sm_86")):
                module = self.module(graph, *options)
                (x,) = module.example_inputs()
                torch.testing.assert_close(module.run(x)[0], x.softmax(1), rtol=1e-4, atol=0)

    def test_division_is_ieee(self):
        b, whole = torch.cartesian_prod(*[torch.arange(1.0, 257, device="cuda")] * 2).t().contiguous()
        self.assert_equal(self.module(QUOTIENT).run(b * whole, b), (whole,))

    def test_constants(self):
        module = self.module(graphs.CONSTANTS)
        inputs = module.example_inputs()
        x = inputs[[spec.name for spec in module._INPUTS].index("x")].tolist()
        self.assertEqual(module.run(*inputs)[0].tolist(), [x[3], -math.inf, -math.inf, x[1]])

    def test_numbers_eagerly_and_compiled(self):
        x = torch.arange(8.0, device="cuda") * 840
        divide, scale = self.module(graphs.DIVIDED_BY_STEP).run, self.module(graphs.SCALED_BY_RATE).run
        for wrap in (lambda run: run, lambda run: torch.compile(run, fullgraph=True, mode="reduce-overhead")):
            divided, scaled = wrap(divide), wrap(scale)
            for step in (5, 5, 5, 7, 7, 7, 3, 5):
                self.assertEqual(divided(x, step)[0].tolist(), [each / step for each in x.tolist()])
                self.assertEqual(scaled(step / 4, x)[0].tolist(), [each * step / 4 for each in x.tolist()])

    def test_a_cuda_graph_takes_a_number_only_as_a_tensor(self):
        module, graph = self.module(graphs.SCALED_BY_RATE), torch.cuda.CUDAGraph()
        x, rate = torch.arange(8.0, device="cuda"), torch.tensor(2.0, device="cuda")
        with torch.cuda.graph(graph):
            with self.assertRaisesRegex(RuntimeError, "would freeze 'rate'"):
                module.run(2.0, x)
            (y,) = module.run(rate, x)
        rate.fill_(3)
        graph.replay()
        self.assert_equal(y, x * 3)

    def test_a_size_from_a_tensor(self):
        module, graph = self.module(graphs.SIZE_FROM_DATA, "--dim", "u0=6"), torch.cuda.CUDAGraph()
        x, counts = module.example_inputs()
        with self.assertRaisesRegex(ValueError, "u0 = 6"):
            module.run(x, counts + 1)
        self.assert_equal(module.run(x, counts), (-x[:6],))
        with torch.cuda.graph(graph):
            (y,) = module.run(x, counts)
        graph.replay()
        self.assert_equal(y, -x[:6])

    def test_a_write_reaches_the_input_that_shares_its_storage(self):
        base = torch.arange(16.0, device="cuda")
        after = base + (base < 8)
        results = self.module(graphs.SHARED_STORAGE).run(base[:8], base[3:11])
        self.assert_equal((*results, base), (after[3:11] * 2, after[3:11], after))

    def test_an_input_with_an_offset(self):
        base = torch.arange(16.0, device="cuda")
        self.assert_equal(self.module(graphs.BEFORE_THE_OFFSET).run(base[4:12]), (base[2:6] * 2,))

    def test_unaligned_inputs(self):
        base = torch.arange(20.0, device="cuda")
        after = base + ((base >= 1) & (base < 9))
        self.assert_equal((*self.module(graphs.UPDATE).run(base[1:9], base[11:19]), base), (after[11:19] * 2, after))

    def test_a_matmul_is_not_tf32_when_the_user_allows_that(self):
        self.addCleanup(torch.set_float32_matmul_precision, "highest")
        torch.set_float32_matmul_precision("high")
        a, b = torch.randn(64, 256, device="cuda"), torch.randn(256, 64, device="cuda")
        (c,) = self.module(graphs.PRODUCT).run(a, b)
        torch.testing.assert_close(c.double(), a.double() @ b.double(), rtol=0, atol=2e-4)

    def test_a_product_of_16_bits_is_rounded_once(self):
        a, b = (torch.randint(-40, 40, shape, device="cuda").double() for shape in ((2, 16, 32), (2, 32, 16)))
        c = (a @ b * -0.5).bfloat16()
        (d,) = self.module(WIDE_PRODUCT).run(c, a.bfloat16(), b.bfloat16())
        self.assert_equal(d, (c.double() + a @ b * 0.5).bfloat16())


@needs_gpu
@unittest.skipUnless(shutil.which("nvcc"), "there is no nvcc")
class Programs(ExportTest):
    def test_each_says_how_far_its_check_goes(self):
        whole = (QUOTIENT, WIDE_PRODUCT, graphs.CONSTANTS, graphs.DIVIDED_BY_STEP, graphs.SHARED_STORAGE)
        verdicts = dict.fromkeys((*whole, graphs.WIDE_ROWS, DATA / "formats" / "decoder_block.onnx"), "Check passed")
        verdicts[EXCHANGE] = "Check partial.*Not run, .*: all_to_all"
        sources = [self.export(graph, ending=".cu") for graph in verdicts]
        with ThreadPoolExecutor() as threads:
            for (graph, verdict), output in zip(verdicts.items(), threads.map(follow_heading, sources)):
                with self.subTest(graph):
                    self.assertRegex(output, f"(?s){verdict}.*exit 0$")
