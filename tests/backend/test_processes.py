"""What takes more than one process: ranks, and caches on disk."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).parent

CACHED_SCRIPT = """
import json, sys, torch, fusescope
from compiled import compiled, randn
model = torch.nn.Linear(4, 4).to(randn(1).device)
compiled(lambda x: model(x).exp().sin().sum(), set=sys.argv[1:])(randn(3, 4)).backward()
print(json.dumps([fusescope.report(), torch._dynamo.utils.counters["aot_autograd"]["autograd_cache_hit"]]))
"""


class Processes(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment = os.environ | {"FUSESCOPE_CACHE_DIR": str(self.folder / "cache")}

    def start(self, *arguments):
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            cwd=HERE,
            env=self.environment,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def output_of(self, process):
        output, errors = process.communicate(timeout=600)
        self.assertEqual(process.returncode, 0, errors)
        return output

    def test_two_ranks_share_one_empty_cache(self):
        for rank in [self.start("ranks.py", rank, self.folder) for rank in range(2)]:
            self.assertEqual(self.output_of(rank).count("agrees"), 3)

    def test_a_second_process_compiles_and_checks_nothing(self):
        def run(*decisions):
            report, hits = json.loads(self.output_of(self.start("-c", CACHED_SCRIPT, *decisions)))
            return report, hits, {file: file.stat().st_ino for file in self.folder.rglob("*") if file.is_file()}

        first, _, files = run()
        self.assertTrue(any(file.parent.name == "checks" for file in files), files)
        self.assertEqual(run(), (first, 1, files))
        changed, _, more = run("exp.fuse=off")
        self.assertEqual(len(changed[0]["launches"]), len(first[0]["launches"]) + 1)
        self.assertGreater(len(more), len(files))

    def test_an_unsupported_pytorch_gets_a_clear_message(self):
        script = "import torch; torch.__version__ = '2.10.1'; torch.compile(abs, backend='fusescope')"
        errors = self.start("-c", script).communicate()[1]
        self.assertRegex(errors, r"works with PyTorch 2\.11 to 2\.\d+, and this is 2\.10\.1")
