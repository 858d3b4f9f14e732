"""Writes to parts of tensors, as written and as functionalized, compared with eager PyTorch."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch.fx.experimental.proxy_tensor import make_fx

REPEATED = torch.tensor([5, 60, 5, -1, 63, 5])


def repeated_rows(cache, rows, new):
    cache[:, rows] = new * 2
    return cache.sum(1)


def each_sequence_at_its_own_position(cache, positions, new):
    cache[torch.arange(3), :, positions] = new
    return cache.amax(2)


def layers_of_one_cache(cache, position, new):
    cache[1][:, position] = new
    first = cache[1].sum(1)
    cache[0, :2, 7:8] = new[:2] + 1
    return first + cache[0].sum(1)


def transposed_cache(cache, rows, new):
    cache.transpose(1, 2).index_copy_(2, rows, new)
    return cache.sum(1)


def slots_of_a_paged_cache(cache, slots, new):
    cache.view(-1, 8)[slots] = new
    return cache @ new.T


def rows_read_and_put_back(table, rows):
    old = table[rows]
    table[rows] = old * 3
    return old + table.sum(0)


def gradient_of_a_large_table(rows, gradient):
    return torch.zeros(33000, 64).index_put((rows,), gradient, accumulate=True)[::50] + 1


def cases():
    floats = torch.randn
    return [
        (repeated_rows, floats(2, 64, 8), REPEATED, floats(2, 6, 8)),
        (each_sequence_at_its_own_position, floats(3, 2, 64, 8), torch.tensor([9, 9, -2]), floats(3, 2, 8)),
        (layers_of_one_cache, floats(2, 4, 64, 8), torch.tensor([11]), floats(4, 1, 8)),
        (transposed_cache, floats(2, 64, 8), torch.tensor([3, 40]), floats(2, 8, 2)),
        (slots_of_a_paged_cache, floats(4, 32, 8), torch.tensor([3, 100]), floats(2, 8)),
        (rows_read_and_put_back, floats(64, 8), REPEATED),
    ]


class Updates(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        torch.manual_seed(0)

    def fusescope(self, *arguments):
        settings = os.environ | {"XDG_DATA_HOME": str(self.folder)}
        command = [os.environ["FUSESCOPE"], *arguments, "--json"]
        return subprocess.run(command, env=settings, capture_output=True, text=True, check=False)

    def record(self, function, inputs, functional=False):
        traced = torch.func.functionalize(function) if functional else function
        module = make_fx(traced, tracing_mode="fake")(*(each.clone() for each in inputs))
        graph = self.folder / "graph.fx.txt"
        graph.write_text(module.print_readable(print_output=False, include_stride=True))
        names = [node.name for node in module.graph.nodes if node.op == "placeholder"]
        after = [each.clone() for each in inputs]
        data = {"output.0": function(*after)}
        for name, old, new in zip(names, inputs, after, strict=True):
            data[f"input.{name}"] = old
            if not torch.equal(old, new):
                data[f"mutated.{name}"] = new
        return graph, data

    def check(self, graph, data):
        save_file(data, self.folder / "data.safetensors")
        return self.fusescope("check", graph, "--data", self.folder / "data.safetensors")

    def assert_agrees(self, graph, data):
        done = self.check(graph, data)
        self.assertEqual(done.returncode, 0, graph.read_text() + done.stdout + done.stderr)
        judged = {each["name"] for each in json.loads(done.stdout)["comparisons"] if each["against"] == "data"}
        self.assertEqual(judged, {key for key in data if not key.startswith("input.")})

    def test_inputs_change_in_place(self):
        for function, *inputs in cases():
            for functional in (False, True):
                with self.subTest(function.__name__, functional=functional):
                    graph, data = self.record(function, inputs, functional)
                    self.assert_agrees(graph, data)
                    plan = json.loads(self.fusescope("plan", graph).stdout)
                    self.assertLess(plan["peak_bytes"], inputs[0].nbytes, graph.read_text())

    def test_rows_among_zeros(self):
        rows = torch.randint(40, (100,)) * 50
        self.assert_agrees(*self.record(gradient_of_a_large_table, [rows, torch.randn(100, 64)]))

    def test_many_16_bit_terms_for_one_row_all_count(self):
        def added(table, rows, ones):
            return table.index_add_(0, rows, ones)[:4].float()

        for length in (200, 8000):
            with self.subTest(length=length):
                table, ones = torch.zeros(length, 8).bfloat16(), torch.ones(2000, 8).bfloat16()
                graph, data = self.record(added, [table, torch.zeros(2000).long(), ones])
                data["output.0"][0] = data["mutated.table_1"][0] = 2000
                self.assert_agrees(graph, data)

    def test_a_row_that_mixes_two_candidates_is_wrong(self):
        function, *inputs = cases()[0]
        graph, data = self.record(function, inputs)
        data["mutated.cache_1"][:, 5, :4] = inputs[2][:, 0, :4] * 2
        done = self.check(graph, data)
        failed = [each["name"] for each in json.loads(done.stdout)["comparisons"] if not each["passed"]]
        self.assertEqual(failed, ["mutated.cache_1"])

    def test_an_index_out_of_range_is_an_error(self):
        function, *inputs = cases()[2]
        graph, data = self.record(function, inputs)
        done = self.check(graph, data | {"input.position_1": torch.tensor([64])})
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("gets the index 64 for an axis of size 64", done.stdout + done.stderr)
