"""`apply` with the real back end."""

import json

import captured


class Apply(captured.Captured):
    script = "measured/applied.py"
    options = ("--steps", "2")

    def apply(self, *arguments):
        return json.loads(self.fusescope("apply", "run", "--json", *arguments).stdout)

    def test_a_schedule_steers_the_unedited_script(self):
        self.fusescope("plan", "run", "--set", "sin.fuse=off", "-o", "s.json")
        (self.home / "run/command.json").unlink()  # so that apply itself must end the script
        options = ("--schedule", "s.json", "--set", "absent.fuse=off", "--kernels", "inductor")
        answer = self.apply(*options, "-o", "steered", "--", *self.command)
        self.assertGreater(min(answer[side]["step_us"] for side in ("before", "after")), 0)
        (graph,) = answer["graphs"]
        self.assertEqual(graph["by"], "inductor")
        self.assertGreater(graph["after_us"], 0)
        self.assertEqual([each["nodes"] for each in graph["launches"]], [["mm"], ["sin"], ["cos"]])
        outcomes = [(each["decision"], each["graph"], each["followed"]) for each in answer["decisions"]]
        self.assertEqual(outcomes, [("sin.fuse=off", graph["title"], True), ("absent.fuse=off", None, False)])
        self.assertIn('"triton.cudagraphs": True', answer["python"])

    def test_a_script_that_names_our_back_end_keeps_its_options(self):
        answer = self.apply("--set", "sin.fuse=off", "-o", "ours", "--", *self.command, "fusescope")
        self.assertEqual([graph["by"] for graph in answer["graphs"]], ["fusescope"])
        self.assertTrue(answer["decisions"][0]["followed"])
        self.assertIn("emulator", answer["python"])
        self.assertGreater(int((self.home / "steps.txt").read_text()), 30)
        report = json.loads(self.fusescope("report", "ours", "--json").stdout)
        self.assertEqual(report["figures"], "pytorch")
        self.assertIn("back end ran 1 of the 1 graph", " ".join(report["notes"]))
