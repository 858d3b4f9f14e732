"""The back end behaves as torch.compile does."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import torch
import torch.nn.functional as F
from compiled import DEVICE, ON_GPU, BackendTest, compiled, only_ours, randn, with_twin
from torch import nn
from torch.utils.checkpoint import checkpoint

from fusescope import dispatch

calls = []


@torch.library.custom_op("tests::doubled", mutates_args=())
def doubled(x: torch.Tensor) -> torch.Tensor:
    calls.append(x.stride())
    return (2 * x).contiguous()


doubled.register_fake(lambda x: x.new_empty(x.shape))
doubled.register_autograd(lambda _, gradient: doubled(gradient))


@torch.library.custom_op("tests::add_into", mutates_args=("total",))
def add_into(total: torch.Tensor, x: torch.Tensor) -> None:
    total += x


def mlp():
    return nn.Sequential(nn.Linear(6, 10), nn.GELU(), nn.LayerNorm(10), nn.Linear(10, 3), nn.Tanh())


class Tensors(BackendTest):
    def test_inputs_are_updated(self):
        def step(cache, total, at, x):
            cache[at] = x.sin()
            total[1:].add_(cache.sum(0)[1:])
            return cache * total

        ours, eagers = ([torch.ones(5, 6, device=DEVICE), torch.zeros(6, device=DEVICE)] for _ in range(2))
        for position in range(3):
            at, x = torch.tensor([position], device=DEVICE), randn(1, 6)
            self.assert_close(compiled(step)(*ours, at, x), step(*eagers, at, x))
        self.assert_close(ours, eagers)
        self.assert_ours(graphs=1)

    def test_inputs_that_share_memory_see_each_others_writes(self):
        def step(a, b):
            a.mul_(2)
            return b + 1

        ours = randn(12)
        eagers = ours.clone()
        self.assert_close(compiled(step)(ours[:8], ours[4:]), step(eagers[:8], eagers[4:]))
        self.assert_close(ours, eagers)

    def test_outputs_alias_where_eagers_do(self):
        def step(x):
            y = x.exp()
            return y, y.t(), y[1:], y.clone(), x.view(-1), x.clone(), y[0].expand(3, 6), y.view(torch.int32)

        x = randn(4, 6)
        results = [compiled(step)(x), step(x)]
        self.assert_close(results[0][:-1], results[1][:-1])
        self.assert_close(results[0][-1].view(torch.float32), results[1][0])
        places = [[(t.stride(), t.storage_offset()) for t in each] for each in results]
        self.assertEqual(*places)
        storages = [[t.untyped_storage().data_ptr() for t in (x, *each)] for each in results]
        self.assertEqual(*([each.index(storage) for storage in each] for each in storages))
        self.assert_ours(graphs=1)

    def test_strided_and_misaligned_inputs(self):
        def step(a, b, c, total):
            total += (a @ b).sum(0)
            return a.softmax(-1) + c

        for shift in (0, 1, 3):
            memory = randn(400)
            eagers = memory.clone()
            results = []
            for function, each in ((compiled(step, dynamic=False), memory), (step, eagers)):
                a, b = each[shift:][:128].view(8, 16)[:, ::2], each[128 + shift :][:64].view(8, 8).t()
                results.append(
                    function(a, b, each[200 + shift :][:8].clone().expand(8, 8), each.clone()[300 + shift :][:16:2])
                )
            self.assert_close(*results)
        self.assert_ours(graphs=1)

    def test_a_misaligned_input_is_updated_and_its_neighbours_are_not(self):
        memory = randn(40)
        wanted = memory.clone()
        wanted[3:35:2] = wanted[3:35:2].cos()
        compiled(lambda x: x.cos_())(memory[3:35:2])
        self.assert_close(memory, wanted)
        self.assert_ours(graphs=1)

    def test_results_outlive_later_calls(self):
        step = compiled(lambda x: ((x + 1).cumsum(0).relu(), x.sum()))
        inputs = [randn(5, 7) for _ in range(4)]
        kept = [x.clone() for x in inputs]
        self.assert_close([step(x) for x in inputs], [((x + 1).cumsum(0).relu(), x.sum()) for x in inputs])
        self.assert_close(inputs, kept, 0)
        self.assert_ours(graphs=1)

    def test_constants_empty_tensors_and_host_numbers(self):
        def step(x, nothing, scale):
            table = torch.tensor([float(i * i) for i in range(12)], device=x.device)
            return x * table * scale + nothing.sum(), nothing * 2

        inputs = randn(3, 12), randn(0, 4), torch.tensor(1.5)
        self.assert_close(compiled(step)(*inputs), step(*inputs))
        self.assert_ours(graphs=1)

    def test_indices_that_no_seeded_input_would_keep_in_range(self):
        def step(table, rows, columns):
            return table[rows * columns - 1000].exp()

        inputs = randn(8, 3), torch.tensor([1001, 59], device=DEVICE), torch.tensor([1, 17], device=DEVICE)
        self.assert_close(compiled(step)(*inputs), step(*inputs))
        self.assert_ours(graphs=1)

    def test_an_index_out_of_range_is_an_error(self):
        if ON_GPU:
            self.skipTest("on a GPU it would end the process's context, as Inductor's assertion does")
        with self.assertRaisesRegex(RuntimeError, "kernel"):
            compiled(lambda x, at: x[at] + 1)(randn(4, 2), torch.tensor([1, 9]))


class Autograd(BackendTest):
    def test_autocast(self):
        model, twin = with_twin(mlp())
        x = randn(8, 6)
        with torch.autocast(DEVICE, torch.bfloat16):
            results = [compiled(model)(x), twin(x)]
        self.assertEqual(results[0].dtype, torch.bfloat16)
        self.assert_close(*results, 0.03)
        for result in results:
            result.float().mean().backward()
        self.assert_same_gradients(model, twin, 0.03)
        self.assert_ours(graphs=2)

    def test_dropouts_backward_matches_its_forward(self):
        step = compiled(lambda x: F.dropout(x.exp(), 0.25))
        x = randn(40, 50, requires_grad=True)
        torch.manual_seed(1)
        first, second = step(x), step(x)
        self.assertAlmostEqual((first == 0).float().mean().item(), 0.25, delta=0.04)
        self.assertAlmostEqual(((first == 0) & (second == 0)).float().mean().item(), 0.25**2, delta=0.03)
        for result in (first, second):
            self.assert_close(torch.autograd.grad(result.sum(), x)[0], result)
        torch.manual_seed(1)
        self.assert_close(step(x), first, 0)
        launches = [(launch["name"], launch["by"]) for launch in self.graphs()[0]["launches"]]
        self.assertEqual(launches, [("prims.inductor_seeds.default", "inductor"), (mock.ANY, "fusescope")])

    def test_a_seed_gives_the_same_numbers_whoever_runs_the_graph(self):
        def step(x):
            seen = F.scaled_dot_product_attention(x, x, x, dropout_p=0.5)
            return F.dropout(seen, 0.3), torch.randn_like(x.mT), torch.randint(-3, 1000, (50,), device=x.device)

        x, results = randn(1, 2, 16, 16), []
        for ours in ("inference", "nothing"):
            torch.compiler.reset()
            torch.manual_seed(1)
            with only_ours(ours):
                results.append((compiled(step)(x), randn(4)))
        self.assert_close(*results)
        sides = [{launch["by"] for launch in graph["launches"]} for graph in self.graphs()]
        self.assertEqual(["fusescope" in each for each in sides], [True, False])

    def test_reentrant_checkpointing_may_change_sides(self):
        x = torch.ones(256, device=DEVICE, requires_grad=True)
        with only_ours("forward"):
            result = checkpoint(compiled(lambda x: F.dropout(x, 0.5) * 2), x, use_reentrant=True)
            result.sum().backward()
        self.assert_close(x.grad, result.detach(), 0)

    def test_attention_with_dropout(self):
        step = compiled(lambda q, v: F.scaled_dot_product_attention(q * 2, q, v, dropout_p=0.5) * 2)
        q, v = randn(1, 2, 16, 16), torch.eye(16, device=DEVICE).repeat(1, 2, 1, 1).requires_grad_()
        weights, upstream = step(q, v), randn(1, 2, 16, 16)
        self.assertGreater((weights == 0).float().mean().item(), 0.3)
        self.assert_close(torch.autograd.grad(weights, v, upstream)[0], weights.mT @ upstream)

    def test_retain_graph(self):
        model, twin = with_twin(mlp())
        x = randn(8, 6)
        for result in (compiled(model)(x), twin(x)):
            result.sum().backward(retain_graph=True)
            result.square().sum().backward()
        self.assert_same_gradients(model, twin)
        self.assert_ours(graphs=2)

    def test_retain_graph_after_a_backward_that_donated(self):
        for retains in (False, True):
            torch.compiler.reset()
            model, twin = with_twin(mlp())
            x = randn(8, 6)
            with torch._functorch.config.patch(enable_autograd_cache=False):
                for result in (compiled(model)(x), twin(x)):
                    for _ in range(1 + retains):
                        result.sum().backward(retain_graph=retains)
            self.assert_same_gradients(model, twin)

    def test_checkpointing(self):
        model, twin = with_twin(mlp())
        x = randn(8, 6)
        compiled(lambda x: checkpoint(model, x, use_reentrant=False).square().sum())(x).backward()
        twin(x).square().sum().backward()
        self.assert_same_gradients(model, twin)
        self.assert_ours(graphs=2)

    def test_checkpointed_dropout_is_the_same_in_the_backward(self):
        def block(x):
            return F.dropout(x.exp(), 0.5).sin()

        inside = compiled(lambda x: checkpoint(block, x, use_reentrant=False))
        outside = compiled(block)
        x = (randn(20, 30) - 3).clamp(max=-1).requires_grad_()
        for result in (inside(x), checkpoint(outside, x, use_reentrant=False)):
            dropped = result.detach().asin()
            self.assertTrue(0.4 < (dropped == 0).float().mean() < 0.6)
            self.assert_close(torch.autograd.grad(result.sum(), x)[0], dropped * dropped.cos())

    def test_saved_tensors_are_freed_by_the_backward(self):
        model = mlp().to(DEVICE)
        saved = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(weakref.ref(t)) or t, lambda t: t):
            compiled(model)(randn(8, 6)).sum().backward()
        gc.collect()
        self.assertGreater(len(saved), 3)
        self.assertEqual([each() for each in saved if each() is not None and not each().requires_grad], [])


class Graphs(BackendTest):
    def test_graph_breaks(self):
        def step(x):
            y = x.sin() * 2
            return y.cos() if y.sum() > 0 else y.exp()

        for x in (randn(5).abs() / 4, -randn(5).abs() / 4):
            x.requires_grad_()
            results = compiled(step)(x), step(x)
            self.assert_close(*results)
            self.assert_close(*(torch.autograd.grad(result.sum(), x) for result in results))
        self.assert_ours(graphs=6)

    def test_a_custom_op_is_called_once_between_our_kernels(self):
        def step(x):
            return doubled(x.sin().t()).cos().sum()

        x = randn(4, 6, requires_grad=True)
        results = []
        for function in (compiled(step), step):
            calls.clear()
            loss = function(x)
            results.append((loss, torch.autograd.grad(loss, x), len(calls), calls[0]))
        self.assert_close(*results)
        self.assert_ours(graphs=2, but=["doubled"])
        launches = self.graphs()[0]["launches"]
        self.assertEqual([launch["by"] for launch in launches], ["fusescope", "inductor", "fusescope"])
        self.assertIn("custom op", launches[1]["why"])

    def test_a_custom_op_that_writes(self):
        def step(total, x):
            own = x.exp()
            before = own.sum()
            add_into(own[1:], x[1:] * 2)
            add_into(total, own)
            return own + total, before

        x, totals = randn(4, 6), [torch.ones(4, 6, device=DEVICE) for _ in range(2)]
        self.assert_close(compiled(step)(totals[0], x), step(totals[1], x))
        self.assert_close(*totals)
        self.assert_ours(graphs=1, but=["add_into"])

    def test_pytorchs_op_reads_a_view_of_an_updated_input(self):
        def step(keys, values, at, x):
            keys[at], values[at] = x.sin(), x.cos()
            return doubled(keys[1]) + values.sum(0)

        ours, at, x = randn(2, 4, 2, 8), torch.tensor([1], device=DEVICE), randn(1, 8)
        eagers = ours.clone()
        self.assert_close(compiled(step)(*ours[1].unbind(1), at, x), step(*eagers[1].unbind(1), at, x))
        self.assert_close(ours, eagers)
        self.assert_ours(graphs=1, but=["doubled"])

    def test_a_graph_that_is_left_to_inductor_keeps_no_tensor(self):
        def call():
            x = randn(5)
            compiled(lambda x: doubled(x))(x)
            return weakref.ref(x)

        kept = call()
        gc.collect()
        self.assertIsNone(kept())
        self.assertIn("no op that Fusescope runs", self.graphs()[0]["launches"][0]["why"])

    def test_ops_that_we_lack_are_pytorchs(self):
        def step(x):
            z = torch.view_as_complex(x.sin().view(4, 2, 2))
            turned = torch.view_as_real(z * 1j).flatten(1)
            return torch.linalg.matrix_exp(turned / 4).relu(), z.conj().imag + 1

        x = randn(4, 4)
        self.assert_close(compiled(step)(x), step(x))
        self.assert_ours(graphs=1, but=["matrix_exp", "view", "mul", "conj", "clone"])

    def test_a_failed_assertion_is_raised(self):
        if ON_GPU:
            self.skipTest("on a GPU it would end the process's context")

        def step(x):
            torch._assert_async((x > 0).all(), "not positive")
            return x.log_()

        x = -torch.ones(3)
        self.assert_close(compiled(step)(torch.ones(3)), torch.zeros(3))
        self.assertRaisesRegex(RuntimeError, "not positive", compiled(step), x)
        self.assert_close(x, -torch.ones(3))
        self.assert_ours(graphs=1, but=["assert"])

    def test_control_flow_stays_with_inductor_and_says_so(self):
        def step(x):
            return torch.cond(x.sum() > 0, torch.sin, torch.cos, [x]) + 1

        x = randn(5)
        self.assert_close(compiled(step)(x), step(x))
        self.assertEqual({launch["why"] for launch in self.graphs()[0]["launches"]}, {"Fusescope cannot run cond"})

    def test_changing_sizes_compile_nothing_until_one_keeps_coming(self):
        model, twin = with_twin(mlp())
        step = compiled(lambda x: model(x).view(-1)[1:].sum() / len(x), dynamic=True)

        def compare(rows):
            x = randn(rows, 6)
            losses = step(x), twin(x).view(-1)[1:].sum() / rows
            self.assert_close(*losses)
            for each, loss in zip((model, twin), losses):
                each.zero_grad()
                loss.backward()
            self.assert_same_gradients(model, twin)

        for rows in range(2, 30):
            compare(rows)
        self.assertEqual(
            {launch["by"] for graph in self.graphs() for launch in graph["launches"]} - {"library"}, {"inductor"}
        )
        self.assertIn("sizes change", self.left_to_inductor()[0]["why"])
        for rows in [9] * dispatch.CALLS_TO_SPECIALIZE + [40, 9]:
            compare(rows)
        self.assertEqual(len(self.graphs()), 2)
        for graph in self.graphs():
            self.assertRegex(graph["launches"][0]["why"], r"at s\d+=9")
            self.assertEqual(graph["launches"][-1]["why"], "it runs other sizes")

    def test_deterministic_algorithms_keep_one_side_for_changing_sizes(self):
        torch.use_deterministic_algorithms(True)
        self.addCleanup(torch.use_deterministic_algorithms, False)
        step, x = compiled(lambda x: x.exp().sum(1), dynamic=True), randn(9, 999)
        results = [step(x) for _ in range(dispatch.CALLS_TO_SPECIALIZE + 2)]
        self.assert_close(results[-1], results[0], 0)

    def test_several_threads(self):
        def step(x):
            return (x @ x.t()).softmax(-1).sum(0)

        ours = compiled(step)
        inputs = [randn(24, 16) for _ in range(32)]
        ours(inputs[0])
        with ThreadPoolExecutor(4) as pool:
            self.assert_close(list(pool.map(ours, inputs)), [step(x) for x in inputs])
        self.assert_ours(graphs=1)

    def test_deterministic_algorithms_use_no_atomics(self):
        def step(x, at):
            return torch.zeros(3, 4, device=DEVICE).index_add(0, at, x.sin()).cos()

        inputs = randn(5000, 4) / 50, torch.randint(3, (5000,), device=DEVICE)
        torch.use_deterministic_algorithms(True)
        self.addCleanup(torch.use_deterministic_algorithms, False)
        results = [compiled(step)(*inputs) for _ in range(3)]
        self.assert_close(results[0], step(*inputs))
        self.assert_close(results[1:], results[:2], 0)
        self.assert_ours(graphs=1, but=["index"])
        self.assertIn("deterministic", self.left_to_inductor()[0]["why"])
