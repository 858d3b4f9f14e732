"""Models of several families, exported as .pt2, run whole and agree with PyTorch."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import families
import torch
from safetensors.torch import save_file
from torch.utils import _pytree as pytree


class Families(unittest.TestCase):
    def answer(self, *arguments):
        done = subprocess.run(
            [os.environ["FUSESCOPE"], *arguments, "--json"], capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return json.loads(done.stdout)

    def test_exported_models_have_no_opaque_op_and_agree(self):
        for name, (model, inputs) in families.examples().items():
            with self.subTest(name), tempfile.TemporaryDirectory() as folder, torch.no_grad():
                graph, data = Path(folder, "model.pt2"), Path(folder, "model.safetensors")
                program = torch.export.export(model.eval(), inputs)
                torch.export.save(program, graph)
                results = {f"output.{i}": x.contiguous() for i, x in enumerate(pytree.tree_leaves(model(*inputs)))}
                save_file(
                    {f"input.{key}": x for key, x in zip(program.graph_signature.user_inputs, inputs)} | results, data
                )

                self.assertNotIn("opaque", {launch["kind"] for launch in self.answer("plan", graph)["launches"]})
                checked = self.answer("check", graph, "--data", data)
                self.assertEqual(checked["check"], "passed", checked["check_notes"])
                self.assertEqual(
                    {each["name"] for each in checked["comparisons"] if each["against"] == "data"}, set(results)
                )
