"""Installs the build in $FUSESCOPE_BUILD_DIR, moves the prefix, and uses it through a link from another folder."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tty
import unittest
from pathlib import Path

from usage import help_of

SOURCES = Path(__file__).resolve().parents[2]
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
GRAPH = """def forward(self, x: "f32[8, 32]"):
    sine: "f32[8, 32]" = torch.ops.aten.sin.default(x)
    total: "f32[8]" = torch.ops.aten.sum.dim_IntList(sine, [1])
    return (total,)
"""


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        top = Path(folder.name).resolve()
        cmake = [os.environ.get("CMAKE_COMMAND", "cmake"), "--install", os.environ["FUSESCOPE_BUILD_DIR"]]
        # Naming the component keeps install_manifest.txt as a real installation left it.
        subprocess.run(
            [*cmake, "--component", "Unspecified", "--prefix", top / "first"], check=True, stdout=subprocess.PIPE
        )
        cls.prefix = (top / "first").rename(top / "moved prefix")
        cls.home = top / "home"
        (cls.home / "bin").mkdir(parents=True)
        (cls.home / "bin/fusescope").symlink_to(cls.prefix / "bin/fusescope")
        (cls.home / "model.txt").write_text(GRAPH)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("XDG_") and not k.endswith("DISPLAY")}
        cls.environment = inherited | {"HOME": str(cls.home), "PATH": f"{cls.home}/bin:{os.environ['PATH']}"}

    def output(self, *command, typed=""):
        result = subprocess.run(
            command, input=typed, cwd=self.home, env=self.environment, text=True, capture_output=True, check=False
        )
        self.assertEqual(result.returncode, 0, f"{command}: {result.stdout}{result.stderr}")
        return result.stdout

    def answer(self, *arguments):
        return json.loads(self.output("fusescope", *arguments, "--json"))

    def need(self, program):
        if not shutil.which(program):
            self.skipTest(f"{program} is not installed")

    def helps(self, *command):
        """Yields each command with the flags and the commands that its --help lists."""
        listed = help_of(self.prefix / "bin/fusescope", command)
        self.assertIn("--help", listed.flags)
        yield command, listed.flags, listed.commands
        for name in listed.commands:
            yield from self.helps(*command, name)


class Programs(Installed):
    def test_every_example_is_found_in_the_prefix_and_planned(self):
        examples = self.answer("examples")["examples"]
        shipped = sorted(path.name for path in (SOURCES / "assets/examples").glob("*.fx.txt"))
        self.assertEqual(
            [e["path"] for e in examples], [f"{self.prefix}/share/fusescope/examples/{n}" for n in shipped]
        )
        for example in examples:
            self.assertTrue(example["summary"].endswith("."))
            self.assertTrue(self.answer("plan", example["path"])["launches"])

    def test_the_worker_is_found(self):
        self.assertEqual(self.answer("check", "model.txt", "--device", "emulator")["check"], "passed")

    def test_the_suggested_command_imports_the_recorded_sweeps(self):
        suggestion = self.output("fusescope", "sweeps", "list", "--store", "s.db").splitlines()[-1]
        self.assertIn(f"{self.prefix}/share/fusescope/sweeps", suggestion)
        self.output("sh", "-c", suggestion)
        imported = self.answer("sweeps", "list", "--store", "s.db")["sweeps"]
        self.assertEqual(len(imported), len(list((SOURCES / "assets/sweeps").glob("*.json"))))

    def test_the_manual_is_whole(self):
        pages = [SOURCES / "README.md", SOURCES / "LICENSE", *SOURCES.glob("docs/*.md"), *SOURCES.glob("docs/images/*")]
        for page in pages:
            self.assertTrue((self.prefix / "share/doc/fusescope" / page.relative_to(SOURCES)).is_file(), page)

    def test_the_man_page_has_every_command_and_flag(self):
        page = (self.prefix / "share/man/man1/fusescope.1").read_text().replace("\\-", "-")
        for command, flags, _ in self.helps():
            heading = rf'\.SS "{" ".join(command)}[ "]' if command else r"\.SH COMMON OPTIONS"
            section = re.search(rf"(?s){heading}(.*?)\n\.S[HS] ", page)
            self.assertTrue(section, command)
            self.assertLessEqual(flags - {"-h", "--help"}, set(re.findall(r"--?\w[\w-]*", section[1])), command)


class BackEnd(Installed):
    """It needs a Python with PyTorch."""

    def test_it_is_found_in_the_prefix_and_runs_our_kernels(self):
        site = self.prefix / "lib/fusescope/python"
        answer = json.loads(
            self.output("env", f"PYTHONPATH={site}", sys.executable, Path(__file__).parent / "compiled.py")
        )
        self.assertEqual(Path(answer["package"]).resolve().parent, site / "fusescope")
        self.assertEqual((site / "fusescope/bin").resolve(), self.prefix / "bin")
        self.assertEqual({launch["by"] for launch in answer["report"][0]["launches"]}, {"fusescope"})


class Window(Installed):
    def test_the_gui_is_found(self):
        self.output("fusescope", "screenshot", "model.txt", "--device", "emulator", "--size", "800x500", "-o", "a.png")
        self.assertEqual((self.home / "a.png").read_bytes()[:4], b"\x89PNG")


class DesktopEntry(Installed):
    def test_it_is_valid_and_has_its_icon(self):
        self.need("desktop-file-validate")
        entry = self.prefix / "share/applications/fusescope.desktop"
        self.assertEqual(self.output("desktop-file-validate", entry), "")
        icon = re.search(r"(?m)^Icon=(.*)", entry.read_text())[1]
        self.assertTrue((self.prefix / f"share/icons/hicolor/scalable/apps/{icon}.svg").is_file())


class Completion(Installed):
    def complete(self, *words):
        kind, *lines = self.output("fusescope", "complete", typed="\n".join(words) + "\n").splitlines()
        return kind, {line.split()[0] for line in lines}

    def test_it_offers_what_the_help_lists(self):
        for command, flags, inner in self.helps():
            self.assertEqual(self.complete(*command, "-"), ("words", flags))
            if inner:
                self.assertEqual(self.complete(*command, "")[1], inner)

    def test_values(self):
        self.assertEqual(self.complete("plan", "--cache", ""), ("words", {"cold", "warm"}))
        self.assertEqual(self.complete("sweeps", "export", "--format", ""), ("words", {"csv", "json"}))
        self.assertEqual(self.complete("plan", "--ranks", "2", "--json", ""), ("files", set()))
        self.assertEqual(self.complete("plan", "--ranks", ""), ("words", set()))

    def test_names_from_the_graph(self):
        self.assertEqual(self.complete("why", "model.txt", "sine", "")[1], {"x", "sine", "total"})
        self.assertEqual(self.complete("model.txt", "--set", "s")[1], {"sine."})
        self.assertEqual(self.complete("try", "model.txt", "x.donate=on", "sine.fu")[1], {"sine.fuse="})
        self.assertEqual(self.complete("try", "model.txt", "sine.fuse=o")[1], {"sine.fuse=off"})

    def test_a_graph_that_cannot_be_read_gives_nothing(self):
        os.mkfifo(self.home / "pipe")
        for graph in ("missing.txt", "pipe", "bin"):
            self.assertEqual(self.complete("why", graph, ""), ("words", set()))


class Shell(Installed):
    # What is typed before Tab, and the last word after it.
    CASES = (
        ("scr", "screenshot"),
        ("plan mod", "model.txt"),
        ("plan model.txt --cache w", "warm"),
        ("why ~/model.txt to", "total"),
        ("try model.txt si\tfu\tof", "sine.fuse=off"),
    )

    def press_tab(self, shell, setup):
        """Types each case into the shell on a terminal, and then has the shell save the line's words."""
        self.need(shell[0])
        keys = f"{setup}\n"
        for typed, _ in self.CASES:
            keys += f"fusescope {typed}\t\x01echo >>lines \n"
        terminal, inside = os.openpty()
        self.addCleanup(os.close, terminal)
        options = {"cwd": self.home, "env": self.environment | {"TERM": "dumb"}, "start_new_session": True}
        tty.setraw(inside)
        with subprocess.Popen(shell, stdin=inside, stdout=inside, stderr=inside, **options):
            os.close(inside)
            os.write(terminal, f"{keys}exit\n".encode())
            with contextlib.suppress(OSError):  # the shell has closed the terminal
                while os.read(terminal, 4096):
                    pass
        lines = (self.home / "lines").read_text().splitlines()
        self.assertEqual([line.split()[-1] for line in lines], [word for _, word in self.CASES])


class Bash(Shell):
    def test_tab(self):
        if not BASH_COMPLETION.exists():
            self.skipTest("bash-completion is not installed")
        self.press_tab(["bash", "--norc", "-i"], f"XDG_DATA_DIRS='{self.prefix}/share'; source {BASH_COMPLETION}")


class Zsh(Shell):
    def test_tab(self):
        setup = f"fpath=('{self.prefix}/share/zsh/site-functions' $fpath); bindkey -e; autoload compinit; compinit -uD"
        self.press_tab(["zsh", "-f", "-i"], setup)


class Fish(Shell):
    def test_tab(self):
        self.need("fish")
        self.environment["XDG_DATA_DIRS"] = f"{self.prefix}/share"
        for typed, word in (*self.CASES[:-1], ("try model.txt sine.fuse=of", "sine.fuse=off")):
            self.assertEqual(self.output("fish", "-c", f"complete -C 'fusescope {typed}'").split()[0], word)
