"""Decisions reach the script, and what goes wrong is said."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import torch
from compiled import DEVICE, ON_GPU, BackendTest, compiled, randn

from fusescope import native

MODEL = """
import torch

class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = torch.nn.LayerNorm(8)

    def forward(self, x):
        {edit}
        x = x * x.sin()
        return self.norm(x).exp() * 3
"""


SPOILING_COMPILER = """#!/bin/sh
for file; do
  if grep -qs '= tanh(' -- "$file"; then
    spoiled=$(sed 's/= tanh(/= sin(/' "$file") && printf '%s\\n' "$spoiled" >"$file"
  fi
done
exec c++ "$@"
"""


def fusescope(*arguments):
    done = subprocess.run([os.environ["FUSESCOPE"], *map(str, arguments)], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Decisions(BackendTest):
    def outcomes(self):
        return {each["decision"]: (each["followed"], each["why"]) for each in self.graphs()[-1]["decisions"]}

    def test_a_schedule_from_a_capture_finds_its_nodes_after_an_edit(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        script, schedule = folder / "model.py", folder / "tuned.json"
        call = f"torch.compile(Model().to('{DEVICE}').requires_grad_(False))(torch.ones(4, 8, device='{DEVICE}'))"
        script.write_text(MODEL.format(edit="") + call)
        fusescope("capture", "-o", folder / "step", "--", sys.executable, script)
        fusescope("plan", folder / "step", "--set", "mul.fuse=off", "--set", "add_1.fuse=off", "-o", schedule)

        script.write_text(MODEL.format(edit="x = (x * 2 + 1) * 5"))
        scope = {"__name__": __name__}
        exec(compile(script.read_text(), script, "exec"), scope)  # noqa: S102
        model, x = scope["Model"]().to(DEVICE).requires_grad_(False), randn(4, 8)
        self.assert_close(compiled(model, schedule=schedule)(x), model(x))
        self.assertEqual(
            self.outcomes(),
            {"mul.fuse=off": (True, "it is now mul_2.fuse=off"), "add_1.fuse=off": (True, "it is now add_2.fuse=off")},
        )
        self.assertEqual([launch["nodes"][-1] for launch in self.graphs()[0]["launches"]], ["mul_2", "add_2", "mul_5"])

    def test_each_decision_is_followed_or_says_why_not(self):
        decisions = ["exp.fuse=off", "cos.fuse=off", "mm.fuse=exp", "arg0_1.donate=on", "sin.block=64", "sin.block=128"]
        x = randn(6, 6)
        kept = x.clone()
        self.assert_close(compiled(lambda x: x.exp().sin() @ x, set=decisions)(x), x.exp().sin() @ x)
        self.assert_close(x, kept, 0)
        outcomes = self.outcomes()
        self.assertEqual([outcomes[each][0] for each in decisions], [True, False, False, False, False, True])
        for decision, reason in zip(decisions[1:], ["no node 'cos'", "mm", "still need", "replaces it"]):
            self.assertIn(reason, outcomes[decision][1])
        self.assertEqual(len(self.graphs()[0]["launches"]), 3)

    def test_like_decides_in_every_layer_and_has_one_outcome(self):
        def layers(x):
            for _ in range(3):
                x = (x.sin() * 2).cos() @ x
            return x

        x = randn(32, 32) / 32
        self.assert_close(compiled(layers, set=["like:mul_1.fuse=off"])(x), layers(x))
        self.assertEqual(self.outcomes(), {"like:mul_1.fuse=off": (True, "it holds in 3 of 3 repeats")})
        last_nodes = [launch["nodes"][-1] for launch in self.graphs()[-1]["launches"]]
        self.assertEqual([name for name in last_nodes if name.startswith("mul")], ["mul", "mul_1", "mul_2"])

        torch.compiler.reset()
        decisions = ["mul_2.fuse=cos_2", "like:mul.fuse=off", "like:mm.fuse=sin_1", "like:tan.fuse=off"]
        self.assert_close(compiled(layers, set=decisions)(x), layers(x))
        outcomes = self.graphs()[-1]["decisions"]
        self.assertEqual([each["decision"] for each in outcomes], decisions)
        self.assertEqual([each["followed"] for each in outcomes], [True, True, False, False])
        self.assertRegex(outcomes[1]["why"], "2 of 3 repeats.*mul_2.fuse=cos_2 takes precedence")

    def test_a_schedule_keeps_to_the_kind_of_graph_that_it_was_saved_for(self):
        schedule = Path(self.enterContext(tempfile.TemporaryDirectory()), "forward.json")
        origin = {"graph": "model__0_forward_1.0/fx_graph_transformed.py", "decisions": ["*.fuse=off"]}
        schedule.write_text(json.dumps({"format": "fusescope-schedule", "version": 1} | origin), "utf-8-sig")
        compiled(lambda x: x.sin().cos(), schedule=schedule)(randn(5, requires_grad=True)).backward(randn(5))
        self.assertEqual([(len(each["launches"]), len(each["decisions"])) for each in self.graphs()], [(2, 1), (1, 0)])

    def test_bad_options_are_named(self):
        cut_off = Path(self.enterContext(tempfile.TemporaryDirectory()), "cut.json")
        cut_off.write_text(json.dumps({"format": "fusescope-schedule"})[:-1])
        for options, message in [
            ({"kernels": "ours"}, "kernels is 'ours'"),
            ({"device": "cuda:1"}, "device is 'cuda:1'"),
            ({"set": ["add.fuze=off"]}, "fuze"),
            ({"set": [3]}, "must be a string"),
            ({"schedule": "missing.json"}, "missing.json"),
            ({"schedule": cut_off}, r"cut.json:1: .*cut off"),
            ({"kernel": "auto"}, "option kernel"),
        ]:
            with self.subTest(options), self.assertRaisesRegex(Exception, message):
                compiled(lambda x: x + 1, **options)(randn(2))

    def test_the_users_own_pass_still_runs(self):
        def to_cosine(graph):
            for node in graph.find_nodes(op="call_function", target=torch.ops.aten.sin.default):
                node.target = torch.ops.aten.cos.default

        x = randn(5)
        self.assert_close(compiled(lambda x: x.sin(), post_grad_custom_post_pass=to_cosine)(x), x.cos())
        self.assert_ours(graphs=1)


class Fallbacks(BackendTest):
    def assert_falls_back(self, message):
        x = randn(300, 7)
        with self.assertWarnsRegex(
            RuntimeWarning, f"Fusescope leaves the graph .inference .* to Inductor: .*{message}"
        ):
            self.assert_close(compiled(lambda x: x.tanh() * 3)(x), x.tanh() * 3)
        self.assertRegex(self.graphs()[0]["launches"][0]["why"], message)
        self.assertEqual({launch["by"] for launch in self.graphs()[0]["launches"]}, {"inductor"})

    def use_empty_cache(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        self.enterContext(mock.patch.dict(os.environ, FUSESCOPE_CACHE_DIR=folder))
        return Path(folder)

    def test_a_wrong_kernel_is_never_used(self):
        if ON_GPU:
            self.skipTest("this spoils the emulator's compiler")
        compiler = self.use_empty_cache() / "c++"
        compiler.write_text(SPOILING_COMPILER)
        compiler.chmod(0o700)
        self.enterContext(mock.patch.dict(os.environ, FUSESCOPE_HOST_CXX=str(compiler)))
        self.assert_falls_back("its check failed")

    def test_a_graph_that_cannot_be_checked_is_not_used(self):
        self.enterContext(mock.patch.object(native, "WORKER", self.use_empty_cache() / "no-worker"))
        self.assert_falls_back("no-worker")

    def test_an_interrupted_first_call_costs_nothing(self):
        step, x = compiled(lambda x: x.cos() * 5), randn(5)
        with mock.patch("fusescope.choice.write_driver", side_effect=KeyboardInterrupt):
            self.assertRaises(KeyboardInterrupt, step, x)
        self.assert_close(step(x), x.cos() * 5)
        self.assert_ours(graphs=1)

    def test_tensors_on_the_cpu_stay_with_inductor(self):
        x = torch.randn(5)
        self.assert_close(torch.compile(lambda x: x.sin(), backend="fusescope")(x), x.sin())
        self.assertEqual([launch["why"] for launch in self.left_to_inductor()], ["its tensors are on the CPU"])
