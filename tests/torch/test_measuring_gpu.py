"""What `capture` measures on a GPU."""

import unittest
from collections import Counter

import captured
import torch


@unittest.skipUnless(torch.cuda.is_available(), "there is no GPU")
class CudaGraphs(captured.Captured):
    script = "measured/cuda_graphs.py"

    def test_the_trace_has_the_kernels_of_whole_steps(self):
        kernels = Counter(event["name"] for event in self.events() if event.get("cat") == "kernel")
        self.assertTrue(any(name.startswith("triton_") for name in kernels))
        self.assertEqual({count % 3 for count in kernels.values()}, {0})
        self.assertEqual(self.count()["cudaGraphLaunch"], 2 * 3)

    def test_the_record_has_the_card_and_its_memory(self):
        record = self.record()
        self.assertEqual((record["device"], record["steps"], len(record["step_us"])), ("cuda", 3, 3))
        self.assertGreater(record["memory_bytes_per_s"], 1e10)
        self.assertEqual((record["resident"]["weights"], record["resident"]["optimizer"]), (256 * 256 * 4,) * 2)
        self.assertGreater(record["resident"]["cuda_graphs"], 0)

    def test_the_result_and_the_peak_are_as_without_capture(self):
        self.assertIn(self.run_program(*self.command).stdout, self.errors)
