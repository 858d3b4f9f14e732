"""With kernels="inductor", decisions change Inductor's code, and the report says which did."""

import json
import random
import subprocess
import sys
import unittest
from collections import Counter

import steered_shapes
import torch
from compiled import BackendTest, needs_gpu, randn
from steered_code import FUNCTIONS, Code
from torch._inductor.utils import run_and_get_code

import fusescope

# Scalar C++ compiles faster, and is easier to read back.
SCALAR = {"cpp.vec_isa_ok": False}


def steer(function, decisions):
    options = {"kernels": "inductor", "set": decisions} | SCALAR
    return torch.compile(function, backend="fusescope", dynamic=False, options=options)


def run_steered(function, shapes, decisions):
    """Checks the results, and returns the generated module and the report's entry."""
    inputs = [randn(*shape) for shape in shapes]
    results, [text] = run_and_get_code(steer(function, decisions), *inputs)
    torch.testing.assert_close(results, function(*inputs), rtol=1e-3, atol=1e-3)
    return text, fusescope.report()[-1]


def unfollowed(entry):
    return {outcome["decision"]: outcome["why"] for outcome in entry["decisions"] if not outcome["followed"]}


def chain(x, y, w):
    return (x.sin().cos().erf() @ w).tanh(), y.atan()


def shared(a, b, c, d, e, w):
    costly, cheap = (a + b + c + d + e).erf(), a.sin()
    return (((costly * cheap) @ w) * costly * cheap,)


def products(x, y, w):
    last = (x @ w - y @ w).tanh() @ w
    return last, last.cos()


class EachKind(BackendTest):
    SQUARE = (16, 16)

    def generate(self, function, decisions):
        return run_steered(function, [self.SQUARE] * function.__code__.co_argcount, decisions)

    def followed(self, function, *decisions):
        text, entry = self.generate(function, list(decisions))
        self.assertEqual([outcome["decision"] for outcome in entry["decisions"]], list(decisions))
        self.assertEqual(unfollowed(entry), {})
        code = Code(text)
        self.assertEqual([launch["name"] for launch in entry["launches"]], [call.name for call in code.calls])
        return code

    def test_without_decisions_the_code_is_inductors_own(self):
        inputs = [randn(*self.SQUARE) for _ in range(3)]
        _, [own] = run_and_get_code(torch.compile(chain, options=SCALAR), *inputs)
        self.assertEqual(self.followed(chain).calls, Code(own).calls)
        launches = [(launch["by"], launch["nodes"]) for launch in self.graphs()[-1]["launches"]]
        self.assertEqual(launches[:2], [("inductor", ["sin", "cos", "erf"]), ("library", ["mm"])])
        self.assertEqual([node for _, nodes in launches[2:] for node in nodes], ["tanh", "atan"])

    def test_fuse_apart_and_store(self):
        usual = self.followed(chain)
        self.assertTrue(usual.share_a_loop("sin", "cos") and usual.share_a_loop("cos", "erf"))
        self.assertFalse(usual.share_a_loop("tanh", "atan") or usual.stores("cos"))
        code = self.followed(chain, "sin.fuse=off", "tanh.fuse=atan", "cos.memory=global")
        self.assertFalse(code.share_a_call("sin", "cos"))
        self.assertTrue(code.share_a_loop("tanh", "atan"))
        self.assertTrue(code.stores("cos") and code.share_a_loop("cos", "erf"))
        code = self.followed(chain, "erf.apart=cos", "tanh.apart=atan")
        self.assertFalse(code.share_a_call("cos", "erf") or code.share_a_call("tanh", "atan"))
        self.assertTrue(code.share_a_loop("sin", "cos"))

    def test_recompute(self):
        def times(code):
            return [len(code.calls_of(node)) for node in ("erf", "sin")]

        self.assertEqual(times(self.followed(shared)), [1, 2])
        self.assertEqual(times(self.followed(shared, "erf.recompute=on", "sin.recompute=off")), [2, 1])

    def test_in_place_and_reuse(self):
        usual = self.followed(products)
        self.assertEqual(usual.overwritten_by("tanh"), usual.products()[:1])
        self.assertTrue(usual.taken_by("cos"))
        code = self.followed(products, "tanh.inplace=mm_1", "cos.reuse=off")
        self.assertEqual(code.overwritten_by("tanh"), code.products()[1:2])
        self.assertEqual((len(code.stores("cos")), code.taken_by("cos")), (1, []))
        code = self.followed(products, "*.inplace=off")
        self.assertEqual((len(code.stores("tanh")), code.overwritten_by("tanh")), (1, []))

    def test_what_cannot_be_done_is_reported(self):
        reasons = {
            "sin.fuse=tanh": "mm is a library call",
            "atan.inplace=mm": "cannot be forced",
            "cos.inplace=off": "no buffer",
            "erf.memory=local": "Inductor stores it",
            "erf.recompute=on": "mm is a library call",
            "arg0_1.donate=on": "only autograd",
            "mm.block=256": "mm is a library call",
            "mm.impl=generated": "no counterpart of impl",
            "absent.fuse=off": "no node",
        }
        _, entry = self.generate(chain, list(reasons))
        self.assertEqual(list(unfollowed(entry)), list(reasons))
        for decision, why in unfollowed(entry).items():
            self.assertIn(reasons[decision], why)

    def test_inductors_refusal_is_quoted_and_a_step_stands_for_its_call(self):
        def statistics(x):
            variance, mean = torch.var_mean(x, 1)
            y = x.sin()
            return variance.cos() + mean, y + y.t()

        decisions = ["var_mean#sum.apart=cos", "sin.recompute=off", "sin.fuse=add_1"]
        text, entry = self.generate(statistics, decisions)
        self.assertEqual(list(unfollowed(entry)), ["sin.fuse=add_1"])
        self.assertIn("memory deps did not match", unfollowed(entry)["sin.fuse=add_1"])
        self.assertNotIn("welford", Code(text).calls_of("cos")[0].source.lower())
        self.assertFalse(any({"var_mean", "cos"} <= set(launch["nodes"]) for launch in entry["launches"]))


def loss(x, w1, w2, gain):
    a = (x @ w1).sin()
    b = a.tanh() * gain
    c = ((b * (b * b).mean(-1, keepdim=True).add(1).rsqrt()) @ w2).atan()
    return (c.erf() * (a * a).log1p()).sum()


def random_decision(rng, nodes, inputs):
    """Mostly on nodes that can be found in the code."""
    node, other = rng.sample(FUNCTIONS if rng.random() < 0.8 else nodes, 2)
    settings = ["fuse=off", f"fuse={other}", f"apart={other}", "recompute=on", "recompute=off", "memory=global"]
    settings += ["inplace=off", f"inplace={rng.choice(inputs)}", "reuse=off", "block=256"]
    return rng.choice([f"{node}.{setting}" for setting in settings] + [f"{rng.choice(inputs)}.donate=off"])


def shown_by(code, decision):
    """Whether the code does what a decision says, or None if that cannot be read from it."""
    node, knob, value = decision.replace("=", ".").split(".")
    if knob == "donate":
        return node not in code.takes.values()
    if node not in FUNCTIONS or (knob in ("fuse", "apart") and value not in (*FUNCTIONS, "off")):
        return None
    if not code.calls_of(node):
        return False
    stored = bool(code.stores(node))
    old = code.overwritten_by(node)
    return {
        "fuse": stored and code.is_only_stored(node) if value == "off" else code.share_a_loop(node, value),
        "apart": bool(code.calls_of(value)) and not code.share_a_call(node, value),
        "recompute": not code.is_loaded(node) if value == "on" else len(code.loops_of(node)) == 1,
        "memory": stored,
        "inplace": stored and not old if value == "off" else value in old or bool(set(old) & set(code.products())),
        "reuse": stored and not code.taken_by(node),
        "block": any((call.config() or {}).get("num_warps") == 8 for call in code.calls_of(node)),
    }[knob]


class Training(BackendTest):
    def step(self, decisions):
        """Checks the gradients, and returns the code and the report's entry of the forward and of the backward."""
        inputs = [randn(*shape).mul(0.5).requires_grad_() for shape in [(8, 16), (16, 16), (16, 16), (16,)]]
        compiled = steer(loss, decisions)
        gradients, texts = run_and_get_code(lambda: torch.autograd.grad(compiled(*inputs), inputs))
        self.assert_close(gradients, torch.autograd.grad(loss(*inputs), inputs))
        self.assertEqual(len(texts), 2)
        return list(zip(map(Code, texts), self.graphs()[-2:]))

    def test_donation(self):
        _, (usual, _) = self.step([])
        donated = [name for name in usual.takes.values() if not name.startswith("buf")]
        self.assertTrue(donated)
        _, (code, entry) = self.step([f"{name}.donate=off" for name in donated])
        self.assertEqual(unfollowed(entry), {})
        self.assertFalse(set(donated) & set(code.takes.values()))

    def test_random_decisions(self):
        nodes = sorted({node for _, entry in self.step([]) for launch in entry["launches"] for node in launch["nodes"]})
        rng, decisions = random.Random(19), {}
        while len(decisions) < 40:
            decision = random_decision(rng, nodes, ["mm", "mm_1"])
            decisions.setdefault((len(decisions) // 8, decision.split("=")[0]), decision)
        counts = Counter()
        for start in range(0, 40, 8):
            batch = list(decisions.values())[start : start + 8]
            graphs = self.step(batch)
            for at, decision in enumerate(batch):
                with self.subTest(decision=decision, among=batch):
                    counts[max(self.judge(code, decision, entry["decisions"][at]) for code, entry in graphs)] += 1
        print(f"\n{counts[2]} followed and seen in the code, {counts[1]} followed, {counts[0]} not", file=sys.stderr)
        self.assertGreaterEqual(counts[2], 12)

    def judge(self, code, decision, outcome):
        """2 if it was followed and the code shows it, 1 if the code cannot tell, and 0 if it was not followed."""
        self.assertEqual(outcome["decision"], decision)
        self.assertTrue(outcome["why"])
        shown = shown_by(code, decision)
        if outcome["followed"]:
            self.assertIsNot(shown, False, outcome)
            return 2 if shown else 1
        if any(setting in decision for setting in (".apart=", ".memory=", ".recompute=off")):
            self.assertIsNot(shown, True, outcome)
        return 0


class LaunchShapes:
    def kernels(self, case, refused=()):
        text, entry = self.generate(case)
        self.assertEqual(list(unfollowed(entry)), list(refused), entry)
        return [call for call in Code(text).calls if call.source]

    def assert_shape(self, kernel, warps, persistent=None, **blocks):
        self.assertEqual(kernel.config(), blocks | {"num_warps": warps, "num_stages": 1})
        if persistent is not None:
            self.assertEqual("R0_BLOCK: tl.constexpr =" in kernel.source, persistent)

    def test_without_decisions_inductor_chooses(self):
        [kernel] = self.kernels("unsteered")
        self.assertIn("@triton_heuristics.persistent_reduction", kernel.source)

    def test_pointwise(self):
        self.assert_shape(*self.kernels("pointwise"), 8, XBLOCK=256 * 2 * 4)

    def test_transposed(self):
        self.assert_shape(*self.kernels("transposed"), 2, XBLOCK=8 * 4, YBLOCK=64 // 8)

    def test_rows_in_a_loop(self):
        self.assert_shape(*self.kernels("looped"), 8, persistent=False, XBLOCK=8, R0_BLOCK=256 // 8 * 2)

    def test_rows_in_registers(self):
        self.assert_shape(*self.kernels("held", refused=["sum_1.unroll=2"]), 16, persistent=True, XBLOCK=1)

    def test_persistent_alone_leaves_the_blocks_to_inductor(self):
        [kernel] = self.kernels("only_looped")
        self.assertIn("@triton_heuristics.reduction", kernel.source)

    def test_a_block_of_one_row_loads_a_value_for_it(self):
        [steered] = [kernel for kernel in self.kernels("loads_for_rows") if kernel.config()]
        self.assertIn("tanh", steered.source)
        self.assert_shape(steered, 4, persistent=True, XBLOCK=1)

    def test_columns(self):
        self.assert_shape(*self.kernels("columns"), 4, persistent=False, XBLOCK=8 * 4, R0_BLOCK=128 // 8)

    def test_knobs_that_do_not_fit_are_left_out(self):
        refused = ["sin.vector=16", "sin.unroll=3", "sin.tile=4", "sin.split=2"]
        self.assert_shape(*self.kernels("unfit", refused), 32, XBLOCK=4096)

    def test_a_scan_keeps_its_shape(self):
        self.assertEqual([kernel.config() for kernel in self.kernels("scan", ["cumsum.block=256"])], [None])

    def test_a_call_whose_results_come_from_two_kernels_shapes_one(self):
        warps = [kernel.config()["num_warps"] for kernel in self.kernels("two_results") if kernel.config()]
        self.assertEqual(warps, [2])

    def test_a_named_node_takes_precedence(self):
        kernels = self.kernels("everywhere", refused=["mm.vector=4"])
        self.assertEqual([kernel.config()["num_warps"] for kernel in kernels], [16, 2])


class OnMockedCard(LaunchShapes, unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        # The mock changes PyTorch for good, so it gets a process of its own.
        done = subprocess.run([sys.executable, steered_shapes.__file__], stdout=subprocess.PIPE, check=True)
        cls.generated = json.loads(done.stdout)

    def generate(self, case):
        return self.generated[case]

    def test_the_buffers_of_cuda_graph_partitions_are_steered_and_read(self):
        for value, overwritten in (("mm", 1), ("off", 0)):
            text, entry = self.generate(f"partitions_{value}")
            self.assertIn("def partition_1", text)
            self.assertEqual(unfollowed(entry), {})
            self.assertEqual(len(Code(text).overwritten_by("cos")), overwritten)
            self.assertEqual([launch["nodes"] for launch in entry["launches"]], [["sin"], ["on_host"], ["mm"], ["cos"]])


@needs_gpu
class OnGpu(LaunchShapes, BackendTest):
    """Triton compiles and runs these kernels. With a GPU, so it does those of EachKind and Training."""

    def generate(self, case):
        return run_steered(*steered_shapes.CASES[case])
