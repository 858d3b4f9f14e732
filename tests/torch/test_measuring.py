"""What `capture` measures on the CPU, and that the script does not notice."""

import json
import re
from collections import Counter
from pathlib import Path

import captured

SCRIPTS = Path(__file__).with_name("measured")


def line_of(script, text):
    lines = (SCRIPTS / script).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


class Training(captured.Captured):
    script = "measured/training.py"
    settings = (*captured.NO_COMPILER, ("PYTHONPATH", str(SCRIPTS / "site")))

    def test_the_script_prints_what_it_does_without_capture(self):
        def logs(text):
            return Counter(re.sub(r"\d+", "N", line) for line in text.splitlines() if not line.startswith("reading "))

        plain = self.run_program(*self.command)
        self.assertIn("own profile 18\nown ranges []\n", plain.stdout)
        self.assertIn("site False None []\n", plain.stdout)
        for line in plain.stdout.splitlines():
            self.assertIn(line + "\n", self.errors)
        self.assertEqual(logs(self.errors) - logs(plain.stdout + plain.stderr), Counter())

    def test_a_step_has_every_layer_and_both_halves(self):
        record, count = self.record(), self.count()
        self.assertEqual((record["steps"], record["notes"], count["fusescope::step"]), (3, [], 4))
        calls = [count["fusescope::graph " + Path(graph["folder"]).name] for graph in record["graphs"]]
        self.assertEqual(calls, [3 * 3 * 2] * 2)
        self.assertEqual(count["aten::mm"], 3 * 18)
        self.assertGreaterEqual(len(record["step_us"]), 2)

    def test_eager_work_has_its_line_and_module(self):
        place = f"{SCRIPTS / 'training.py'}:{line_of('training.py', 'self.drop(layer(x))')}"
        self.assertEqual(self.record()["code"][place], "x = self.drop(layer(x))")
        events = self.events()
        work = [event for event in events if event["name"] == "aten::dropout"]
        self.assertEqual(len(work), 18)
        for name in ("fusescope::line " + place, "fusescope::module drop"):
            ranges = [(each["ts"], each["ts"] + each["dur"]) for each in events if each["name"] == name]
            self.assertTrue(all(any(start <= op["ts"] <= end for start, end in ranges) for op in work), name)

    def test_a_shared_graph_says_which_layer_its_paths_are_for(self):
        for graph in (0, 1):
            self.assertEqual(self.record()["graphs"][graph]["module"], "layers.0")
            self.assertEqual(set(json.loads(self.graph_file(graph, "modules.json")).values()), {"layers.0.inner"})
        self.assertIn("fusescope::module layers.2", self.count())

    def test_resident_memory(self):
        weights = 3 * 8 * 8 * 4
        wanted = {"weights": weights, "buffers": 0, "optimizer": 2 * weights + 3 * 4, "cuda_graphs": 0}
        self.assertEqual(self.record()["resident"], wanted)

    def test_the_users_break_and_recompilation_are_the_only_ones(self):
        (found,), (again,) = self.record()["graph_breaks"], self.record()["recompilations"]
        self.assertEqual(
            (found["line"], found["code"]), (line_of("training.py", 'print("a break")'), 'print("a break")')
        )
        self.assertRegex(found["reason"], r"\A[^\n]*`print`[^\n]*\Z")
        self.assertEqual((again["file"], again["function"], again["count"]), (found["file"], "faulty", 1))
        self.assertRegex(again["reason"], r"\Atensor 'x' size mismatch.*expected 2, actual 3\Z")
        self.assertGreater(again["seconds"], 0)

    def test_only_private_results_are_left(self):
        modes = {path.name: path.stat().st_mode & 0o777 for path in (self.home / "run").iterdir()}
        files = dict.fromkeys(("command.json", "rank0.step.json", "rank0.trace.json.gz", "torch_logs.txt"), 0o600)
        self.assertEqual(modes, files | {"torch_compile_debug": 0o700})


class Endings(captured.Captured):
    """The processes take the numbers in turn."""

    script = "measured/endings.py"
    settings = captured.NO_COMPILER

    def assert_note(self, rank, steps, text):
        record = self.record(rank)
        self.assertEqual((record["rank"], record["world_size"], record["steps"]), (rank, 1, steps))
        self.assertIn(text, " ".join(record["notes"]))
        self.assertEqual((self.home / f"run/rank{rank}.trace.json.gz").exists(), steps > 0)

    def test_too_few_steps(self):
        self.assert_note(0, 0, "Run at least 10 steps")

    def test_the_whole_steps_are_kept_when_the_script_or_the_thread_ends(self):
        for rank in (1, 2):
            self.assert_note(rank, 2, "Only 2 of 3")
            count = self.count(rank)
            self.assertEqual([count[name] for name in ("fusescope::step", "aten::mm", "aten::cumsum")], [3, 2, 0])

    def test_the_users_profiler_leaves_no_room(self):
        self.assert_note(3, 0, "report --trace")

    def test_a_failure_of_the_recorder_is_only_noted(self):
        self.assert_note(4, 0, "the recorder failed at measurement.py")

    def test_it_tries_again_after_a_compilation(self):
        self.assertEqual((self.record(5)["steps"], self.record(5)["notes"]), (3, []))
        self.assertEqual((self.count(5)["aten::mm"], self.count(5)["aten::add"]), (3, 0))

    def test_a_training_step_replaces_an_evaluation(self):
        self.assertEqual(self.count(6)["Optimizer.step#SGD.step"], 3)

    def test_steps_ends_the_main_thread_from_another(self):
        self.assertEqual((self.record(7)["steps"], len(self.record(7)["step_us"])), (1, 2))


class TwoRanks(captured.Captured):
    script = "measured/endless.py"
    options = ("--steps", "2")
    launcher = (
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    )
    settings = captured.NO_COMPILER

    def test_both_end_at_the_same_step(self):
        first, second = re.findall(r"ended at step (\d+)", self.errors)
        self.assertEqual(first, second)

    def test_each_has_its_trace(self):
        for rank in (0, 1):
            record, count = self.record(rank), self.count(rank)
            self.assertEqual((record["rank"], record["world_size"], record["steps"]), (rank, 2, 2))
            self.assertEqual((count["fusescope::step"], count["c10d::allreduce_"]), (3, 2))
        self.assertFalse((self.home / "run/rank2.step.json").exists())
