"""The parts of the recorder that need no compilation."""

import sys
import unittest
from pathlib import Path

from torch import nn

sys.path.append(str(Path(__file__).parents[2] / "assets/capture"))

from fusescope_recorder import compilations, steps, trace_file
from fusescope_recorder.module_paths import ModulePaths


def starts(events, has_optimizer=False):
    """A letter is a graph's call, "<" a backward and "!" an optimizer's step. A call that starts a step is raised."""
    finder = steps.StepFinder()
    finder.has_optimizer = has_optimizer
    marked = ""
    for event in events:
        if event in "<!":
            finder.add(steps.BACKWARD if event == "<" else steps.UPDATE)
            marked += event
        else:
            marked += event.upper() if finder.call(event) is steps.Place.START else event
    return marked


class Steps(unittest.TestCase):
    def test_the_third_step_is_the_first_that_is_known(self):
        self.assertEqual(starts("aaaa"), "aaAA")
        self.assertEqual(starts("abc" * 4), "abcabcAbcAbc")

    def test_calls_before_the_loop_are_passed_over(self):
        self.assertEqual(starts("xy" + "ab" * 4), "xyababAbAb")

    def test_a_step_starts_with_its_oldest_graph(self):
        self.assertEqual(starts("axb" + "ab" * 4), "axbababAbAb")

    def test_accumulation_is_one_step(self):
        step = "a<" * 5 + "!"
        self.assertEqual(starts(step * 4, has_optimizer=True), step * 2 + step.capitalize() * 2)

    def test_two_optimizers_are_one_step(self):
        step = "gdd<!d<!"
        self.assertEqual(starts(step * 3, has_optimizer=True), step * 2 + step.capitalize())

    def test_a_step_is_taken_up_again_after_one_whole_period(self):
        self.assertEqual(starts("ab" * 3 + "e" + "ab" * 3), "ababAbeabAbAb")

    def test_a_step_with_more_in_it_is_not_whole(self):
        self.assertEqual(starts("aaa<aa"), "aaA<aA")

    def test_an_optimizer_that_never_steps_is_not_awaited_for_ever(self):
        self.assertEqual(starts("a" * 30, has_optimizer=True).index("A"), steps.REPEATS_WHILE_EVALUATING)

    def test_a_graph_that_is_called_twice_in_a_row_is_not_the_step(self):
        self.assertTrue(starts("abbb" * 8).endswith("AbbbAbbb"))


class Paths(unittest.TestCase):
    def test_wrappers_are_left_out_and_other_models_have_a_prefix(self):
        inner = nn.Sequential(nn.ReLU())
        net = nn.ModuleDict({"body": nn.DataParallel(inner), "head": nn.Sequential(nn.Tanh(), nn.Tanh())})
        others = [nn.Sequential(nn.ReLU()) for _ in range(2)]
        loss, part = nn.MSELoss(), net["head"][:1]
        paths = ModulePaths()
        paths.refresh([module for root in (part, loss, *others, net) for module in root.modules()])
        asked = (loss, inner[0], net["body"], part[0], net, others[0][0], others[1][0])
        wanted = ["MSELoss", "body.0", "body", "head.0", "", "Sequential.0", "Sequential#2.0"]
        self.assertEqual([paths.path(id(module)) for module in asked], wanted)


class Reasons(unittest.TestCase):
    def test_a_guard_that_fails_with_new_numbers_is_one_reason(self):
        found = compilations.Compilations()
        for number in (1, 2):
            message = (
                f'0/{number}: n == {number}  # x * n  # a.py:7 in f\nUser stack trace:\n  File "a.py", line 7, in f'
            )
            found.add_recompilation(message, starts.__code__, f"0/{number}")
            found.add_time(f"0/{number}", 1.5)
        (entry,) = found.recompilations.values()
        self.assertEqual(
            [entry[key] for key in ("reason", "file", "line", "count", "seconds")], ["n == 1", "a.py", 7, 2, 3]
        )

    def test_a_break_keeps_its_heading_and_first_sentence(self):
        message = "Branching on data\n  Explanation: It reads `x.a`. That is hard.\n  Hint: Do not."
        self.assertEqual(compilations.break_reason(message), "Branching on data: It reads `x.a`")


class Cutting(unittest.TestCase):
    def test_a_kernel_goes_by_its_launch(self):
        def event(name, ts, cat="cpu_op", dur=1, **arguments):
            return {"ph": "X", "name": name, "cat": cat, "ts": ts, "dur": dur, "args": arguments}

        markers = [event(trace_file.STEP_MARKER, ts) for ts in (0, 10)]
        whole = [event("launch", 5, "cuda_runtime", correlation=1), event("late", 20, "kernel", correlation=1)]
        rest = [event("launch", 12, "cuda_runtime", correlation=2), event("next", 21, "kernel", correlation=2)]
        kept = trace_file.whole_steps([*markers, *whole, *rest, event("line", 8, dur=50)], 1)
        self.assertEqual(kept, [*markers, *whole, event("line", 8, dur=3)])
