"""A training script on the CPU, from `capture` to a passed check."""

import json
import re

import captured

FORWARD, BACKWARD, SYMBOLIC_FORWARD, SYMBOLIC_BACKWARD = range(4)


class Training(captured.Captured):
    script = "training_step.py"

    def test_the_graphs_are_listed_and_the_scripts_own_words_are_kept(self):
        self.assertEqual([graph["title"].split("_")[3] for graph in self.graphs], ["forward", "backward"] * 2)
        self.assertIn("stepped with 12\n", self.errors)
        self.assertNotRegex(self.errors, r"\[__fusion\]|\[__aot_graphs\]|debug trace")

    def test_every_kernel_has_its_nodes(self):
        for graph, products in enumerate([2, 3] * 2):
            inductor = self.answer("plan", graph)["inductor"]
            self.assertIsNotNone(inductor["log"])
            self.assertTrue(all(kernel["nodes"] for kernel in inductor["kernels"]))
            self.assertEqual(sum(kernel["kind"] == "extern" for kernel in inductor["kernels"]), products)
            self.assertIn("cpp", {kernel["kind"] for kernel in inductor["kernels"]})

    def test_a_backward_donates_what_the_log_says(self):
        for graph in (BACKWARD, SYMBOLIC_BACKWARD):
            plan = self.answer("plan", graph)
            donated = {buffer["name"] for buffer in plan["buffers"] if buffer["donated"]}
            saved = {each["name"] for each in plan["saved_for_backward"]["tensors"] if not each["forward_input"]}
            self.assertIn("log", plan["inductor"]["donation_source"])
            self.assertIn("addmm", donated)
            self.assertEqual(donated, set(plan["inductor"]["donated"]))
            self.assertLessEqual(donated, saved)
            self.assertEqual(self.graphs[graph]["peak_bytes"], plan["peak_bytes"])

    def test_saved_tensors_have_the_sizes_that_were_run(self):
        for graph, batch in ((FORWARD, 12), (SYMBOLIC_FORWARD, 20)):
            tensors = self.answer("plan", graph)["saved_for_backward"]["tensors"]
            self.assertEqual(next(each["shape"] for each in tensors if each["name"] == "addmm"), [batch, 32])

    def test_each_cpp_kernel_has_a_range_in_each_step(self):
        count = self.count()
        for graph in (SYMBOLIC_FORWARD, SYMBOLIC_BACKWARD):
            kernels = re.findall(r"^(cpp_\w+) = ", self.graph_file(graph, "output_code.py"), re.MULTILINE)
            self.assertEqual({count[kernel] for kernel in kernels}, {3})

    def test_the_allocators_history_has_inductors_buffers(self):
        events = self.events()
        call = next(event for event in events if re.match("fusescope::graph .*forward", event["name"]))
        inside = [event for event in events if call["ts"] <= event.get("ts", 0) <= call["ts"] + call["dur"]]
        self.assertIn(24 * 32 * 4, [event["args"]["Bytes"] for event in inside if event["name"] == "[memory]"])

    def test_symbols_have_the_values_that_were_measured(self):
        dims = [graph["dims"] for graph in self.record()["graphs"]]
        self.assertEqual([set(each.values()) for each in dims], [set(), set(), {24}, {24}])
        for symbol in dims[SYMBOLIC_FORWARD]:
            self.assertIn(f"Sym({symbol})", self.graph_file(SYMBOLIC_FORWARD, "fx_graph_transformed.py"))

    def test_every_graph_has_the_provenance_of_its_own_kernels(self):
        for graph in range(4):
            listed = json.loads(self.graph_file(graph, "inductor_provenance_tracking_node_mappings.json"))
            code = self.graph_file(graph, "output_code.py")
            self.assertTrue(listed["cppCodeToPost"])
            for handle in listed["cppCodeToPost"]:
                self.assertIn(handle.partition(":")[0], code)
            self.assertLessEqual(set(re.findall(r"debug handles\] (\S+)", code)), set(listed["cppCodeToPost"]))

    def test_nodes_have_their_modules(self):
        forward, backward = (json.loads(self.graph_file(graph, "modules.json")) for graph in (FORWARD, BACKWARD))
        self.assertEqual([forward[node] for node in ("addmm", "rsqrt", "tanh", "addmm_1")], ["0", "1", "2", "3"])
        self.assertNotIn("amax", forward)  # the loss is in no module
        self.assertEqual([backward[node] for node in ("mm", "mm_1", "mm_2")], ["3", "3", "0"])

    def test_the_checks_pass(self):
        fused = self.answer("plan", FORWARD)["launches"]
        self.assertGreater(len(self.answer("plan", FORWARD, "--set", "rsqrt.fuse=off")["launches"]), len(fused))
        self.assert_passes(FORWARD, "--set", "rsqrt.fuse=off")
        self.assert_passes(BACKWARD)
        self.assert_passes(SYMBOLIC_BACKWARD, "--from-inductor")
