"""A test case that captures a script once, with the program that $FUSESCOPE names."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
import unittest
from collections import Counter
from pathlib import Path

# For scripts with only matrix products, for which Inductor then never runs the C++ compiler.
NO_COMPILER = (("TORCHINDUCTOR_VEC_ISA_OK", "1"),)


class Captured(unittest.TestCase):
    script = None
    options = ()  # of capture
    launcher = ()  # Python's arguments before the script
    settings = ()  # pairs, for the environment

    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.home = Path(scratch.name)
        cls.command = [sys.executable, *cls.launcher, Path(__file__).parent / cls.script]
        done = cls.fusescope("capture", "-o", "run", "--json", *cls.options, "--", *cls.command)
        cls.errors = done.stderr
        cls.graphs = json.loads(done.stdout)["graphs"]

    @classmethod
    def fusescope(cls, *arguments):
        return cls.run_program(Path(os.environ["FUSESCOPE"]).resolve(), *arguments)

    @classmethod
    def run_program(cls, *command):
        settings = {name: value for name, value in os.environ.items() if not name.startswith("TORCH_")}
        settings |= {"XDG_DATA_HOME": str(cls.home), "TORCHINDUCTOR_COMPILE_THREADS": "1", "OMP_NUM_THREADS": "1"}
        settings |= {"XDG_STATE_HOME": str(cls.home)} | dict(cls.settings)
        done = subprocess.run(command, cwd=cls.home, env=settings, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise AssertionError(f"{command} ended with status {done.returncode}:\n{done.stdout}{done.stderr}")
        return done

    def record(self, rank=0):
        return json.loads((self.home / f"run/rank{rank}.step.json").read_text())

    def events(self, rank=0):
        with gzip.open(self.home / f"run/rank{rank}.trace.json.gz") as trace:
            return json.load(trace)["traceEvents"]

    def count(self, rank=0):
        """The trace's ranges, by name."""
        return Counter(event["name"] for event in self.events(rank) if event["ph"] == "X")

    def graph_file(self, graph, name):
        return (self.home / "run" / self.record()["graphs"][graph]["folder"] / name).read_text()

    def answer(self, command, graph, *arguments):
        return json.loads(self.fusescope(command, "run", "--graph", str(graph), "--json", *arguments).stdout)

    def assert_passes(self, graph, *arguments):
        answer = self.answer("check", graph, *arguments)
        self.assertEqual(answer["check"], "passed", answer["check_notes"])
