"""The parts of the benchmark that need neither PyTorch nor a GPU."""

import ast
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

from chart import svg_chart, text_chart
from contest import Contest
from graph_file import DATA, BenchError, GraphFile, TensorType, find_graphs
from large_graphs import SHAPES, Copier, shaped_graph
from report import markdown
from results import MODES, Kernel, Results, Row, Timing, merge
from timeline import Activity, busy_us, split_runs


def graph(name):
    return GraphFile(*find_graphs([name]))


def row(name, *times):
    return Row(name, "suite", 90, {mode: Timing([time]) for mode, time in zip(MODES, times)})


class GraphFileTest(unittest.TestCase):
    def test_types(self):
        self.assertEqual(TensorType.parse("bf16[2, 3]").strides, (3, 1))
        padded = TensorType.parse("f32[4, 3, 5][0, 8, 1]cuda:0")
        self.assertEqual((padded.span, padded.bytes), (21, 60))
        with self.assertRaisesRegex(BenchError, "fixed sizes"):
            TensorType.parse("f32[s0, 4]")

    def test_compulsory_bytes_count_updated_inputs_twice(self):
        self.assertEqual(graph("batchnorm_relu").compulsory_bytes, 2 * 2 * 128 * 128 * 56 * 56 + 6 * 4 * 128)

    def test_donated_inputs(self):
        self.assertEqual(graph("layernorm_backward").donated, ["add", "getitem_1", "rsqrt"])

    def test_unknown_and_ambiguous_names_are_refused(self):
        for words in (["no_such_graph"], ["rope", str(DATA / "check")]):
            with self.assertRaises(BenchError):
                find_graphs(words)


class LargeGraphsTest(unittest.TestCase):
    def parsed(self, text):
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder) / "large.fx.txt").write_text(text)
            return GraphFile(path)

    def test_copies_side_by_side_repeat_everything(self):
        one = graph("layernorm_backward")
        three = self.parsed(Copier(one).copies(3, chained=False))
        self.assertEqual(three.compulsory_bytes, 3 * one.compulsory_bytes)
        self.assertEqual((len(three.statements), len(three.donated)), (3 * len(one.statements), 3 * len(one.donated)))

    def test_the_last_of_a_chain_depends_on_the_first(self):
        chain = self.parsed(Copier(graph("decoder_block")).copies(3, chained=True, tied=True))
        needed = {chain.statements[-1].name}
        for statement in reversed(chain.statements):
            if statement.name in needed:
                needed |= {node.id for node in ast.walk(statement.value) if isinstance(node, ast.Name)}
        self.assertIn(chain.statements[0].name, needed)
        self.assertEqual(chain.inputs, graph("decoder_block").inputs)

    def test_shapes_have_about_the_ops_asked_for(self):
        for name in SHAPES:
            self.assertAlmostEqual(len(self.parsed(shaped_graph(name, 200)).statements), 200, delta=40, msg=name)


class TimelineTest(unittest.TestCase):
    def test_overlaps_count_once_and_gaps_not_at_all(self):
        self.assertEqual(busy_us([Activity(0, 3000, "a"), Activity(1000, 2000, "b"), Activity(9000, 9500, "c")]), 3.5)

    def test_a_run_that_lost_a_mark_is_left_out(self):
        names = ["flush", "open", "a", "flush", "open", "b", "c", "close", "flush", "d", "close"]
        marks = {"open": (500_000, "spin_kernel"), "close": (1000, "spin_kernel")}
        records = [marks.get(name, (1000, name)) for name in names]
        runs = split_runs(Activity(i * 10**6, i * 10**6 + ns, name) for i, (ns, name) in enumerate(records))
        self.assertEqual([[each.name for each in run] for run in runs], [["b", "c"]])


class ResultsTest(unittest.TestCase):
    def setUp(self):
        rows = [row("a", 100, 50, 200, 400), row("b", 100, 100, 50, 25), row("<c>", 9, 9, 9, 9)]
        rows[0].timings["default"].kernels = [Kernel("near", 60, 50), Kernel("far", 30, 37), Kernel("library", 10)]
        rows[0].timings["tuned"].seconds, rows[0].timings["max-autotune"].seconds = 2, 10
        self.results = Results({"gpu": "H100"}, rows)

    def test_findings(self):
        text = markdown(self.results)
        self.assertIn("default: a geometric mean of 1.000x on 3 of 3 graphs. The least is 0.500x (b)", text)
        self.assertIn("two modes: a geometric mean of 1.000x on 3 of 3 graphs. The least is 0.250x (b)", text)
        self.assertIn("within 20% for 1 of 2 default kernels", text)
        self.assertIn("20.0% of max-autotune's 10.0 s", text)

    def test_tuned_is_compared_only_with_both_of_inductors_modes(self):
        self.assertIsNone(row("a", 100, 50, 200).speedup("tuned"))

    def test_charts(self):
        labels = [each.text for each in ElementTree.fromstring(svg_chart(self.results))]
        self.assertIn("<c>", labels)
        self.assertIn("tuned   " + "#" * 12 + "|" + "#" * 36 + " 4.00x", text_chart(self.results))

    def test_saving_and_merging(self):
        with tempfile.TemporaryDirectory() as folder:
            self.results.save(Path(folder) / "r.json")
            self.assertEqual(Results.load(Path(folder) / "r.json"), self.results)
        merged = merge([self.results, Results({"gpu": "H100"}, [row("a", 7)])])
        self.assertEqual(merged.rows, [row("a", 7), *self.results.rows[1:]])
        with self.assertRaisesRegex(BenchError, "H100 and H200"):
            merge([self.results, Results({"gpu": "H200"})])


class ContestTest(unittest.TestCase):
    def contest(self, best, check="passed", deadline=None):
        """Runs one graph against stand-ins for both sides, and returns its row and the order of the timings."""
        order = []

        def fusescope(command, *arguments, timeout):
            if command == "tune":
                return {"best": best, "check": "passed"}
            order.append("tuned" if "--schedule" in arguments else "default")
            launch = {"name": "k", "kind": "generated", "time_us": 5, "bytes": 2000, "limit_us": 1}
            answer = {"check": check, "opaque": [], "measured": True, "measurement": {"method": "cupti"}}
            return answer | {"device": "H100", "time_us": 5, "launches": [launch]}

        def inductor(method, *arguments, timeout):
            order.extend(arguments if method == "measure" else [])
            return {"start": {}, "compile": 1.0, "measure": (10, [])}.get(method)

        with mock.patch("contest.InductorProcess", return_value=mock.Mock(side_effect=inductor)):
            contest = Contest(mock.Mock(side_effect=fusescope, folder=Path()), MODES, 2, deadline)
            return contest.run(graph("rope").path), order

    def test_rounds_alternate(self):
        result, order = self.contest(["add.block=64"])
        self.assertEqual(order, [*MODES, *reversed(MODES)])
        self.assertEqual((result.speedup("tuned"), result.limit_us), (2, graph("rope").compulsory_bytes / 2000))

    def test_an_unchanged_schedule_is_timed_once_a_round(self):
        result, order = self.contest([])
        self.assertEqual((order.count("default"), order.count("tuned")), (2, 0))
        self.assertEqual([each.rounds_us for each in result.timings.values()], [[5, 5], [5, 5], [10, 10], [10, 10]])

    def test_a_failed_check_has_no_time(self):
        result, _ = self.contest([], check="failed")
        self.assertEqual([result.time_us(mode) for mode in MODES], [None, None, 10, 10])

    def test_the_deadline_stops_it(self):
        with self.assertRaises(TimeoutError):
            self.contest([], deadline=time.monotonic())
