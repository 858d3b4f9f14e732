"""That check_page finds what is wrong with a page. $FUSESCOPE is the program."""

import os
import tempfile
import unittest
from pathlib import Path

from check_page import faults_of
from page import Page

GRAPH = "assets/examples/inplace.fx.txt"


class CheckPage(unittest.TestCase):
    def faults(self, *lines):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "other.md").write_text("# The `--set` option\n## Twice\n## Twice\n```\n# Comment\n```\n")
            Path(folder, "page.md").write_text("\n".join(["# Title", *lines]))
            faults = faults_of(Page(Path(folder, "page.md")), Path(os.environ["FUSESCOPE"]))
        return [(fault.number, fault.text.splitlines()[0]) for fault in faults]

    def test_blocks_share_their_variables_and_files(self):
        first = ["```sh", f"g={GRAPH}", "fusescope plan $g \\", "  -o s.json", "```"]
        second = ["```sh", "yes | head -1", "build/bin/fusescope plan $g --schedule s.json", "```"]
        self.assertEqual(self.faults(*first, *second), [])

    def test_a_failing_command_is_named_by_its_line(self):
        for command in ("fusescope plan missing.txt", "fusescope plan missing.txt | cat"):
            self.assertEqual(self.faults("```sh", "true", command, "true", "```"), [(4, "exits with 2")])
        self.assertEqual(self.faults("```sh", "echo $unset", "```")[0][0], 3)

    def test_a_command_can_be_meant_to_fail(self):
        refused = f"fusescope plan {GRAPH} --set normed.inplace=x"
        self.assertEqual(self.faults("```sh", f"{refused}  # exits with 2", "```"), [])
        self.assertEqual(self.faults("```sh", f"{refused}  # exits with 1", "```"), [(3, "exits with 2")])
        self.assertEqual(self.faults("```sh", "true  # exits with 2", "```"), [(3, "exits with 0")])

    def test_commands_that_are_not_run_must_exist(self):
        lines = [
            "```console",
            "$ ncu --metrics all build/bin/fusescope run G \\",
            "    --cache warm --all | sort --stable",
            "fusescope says that it's --fine",
            "$ fusescope sweeps drop 1",
            "$ fusescope capture -o step -- python --version && fusescope step",
            "```",
            "Use `fusescope plot G`.",
        ]
        expected = [
            (9, "there is no command `fusescope plot`"),
            (3, "`fusescope run` has no option --all"),
            (6, "there is no command `fusescope sweeps drop`"),
        ]
        self.assertEqual(self.faults(*lines), expected)

    def test_no_block_goes_unnoticed(self):
        self.assertEqual([line for line, _ in self.faults("```bash", "false", "```", "```json")], [2, 5])

    def test_links(self):
        good = "[a](other.md#the---set-option) [b](other.md#twice-1) [c](#title) [d](https://example.com) `e[0](f)`"
        expected = [(3, "there is no file gone.png"), (4, "other.md has no heading #comment")]
        self.assertEqual(self.faults(good, "![a](gone.png)", "[`b`](other.md#comment)"), expected)
