"""Installs with pip into a new environment outside the checkout, which borrows the PyTorch of this Python."""

import importlib.util
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCES = HERE.parents[1]
GRAPH = """def forward(self, x: "f32[8, 32]"):
    sine: "f32[8, 32]" = torch.ops.aten.sin.default(x)
    return (sine,)
"""


def run(*command, **options):
    done = subprocess.run(command, text=True, capture_output=True, check=False, **options)
    if done.returncode != 0:
        raise AssertionError(f"{command} ended with status {done.returncode}:\n{done.stdout}{done.stderr}")
    return done


class BuildMessage(unittest.TestCase):
    def test_it_names_the_packages_that_run_sh_installs(self):
        script = 'source assets/setup.sh; echo "${build_packages[@]}"'
        message = re.search(r"(?s)apt-get install (.*?)\n\n", (SOURCES / "pyproject.toml").read_text())[1]
        self.assertEqual(message.replace("\\", "").split(), run("bash", "-c", script, cwd=SOURCES).stdout.split())


class FromPip:
    """What must hold for whatever `requirement` gives pip."""

    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.home = Path(scratch.name).resolve()
        cls.bin = cls.home / "venv/bin"
        venv.create(cls.bin.parent, symlinks=True)
        (cls.site,) = cls.bin.parent.glob("lib/*/site-packages")
        run(sys.executable, "-m", "pip", "--python", cls.bin / "python", "install", "--no-cache-dir", cls.requirement())
        cls.pytorchs_site = Path(importlib.util.find_spec("torch").origin).parents[1]
        (cls.site / "pytorch.pth").write_text(str(cls.pytorchs_site))
        (cls.home / "model.txt").write_text(GRAPH)
        kept = ("FUSESCOPE_CACHE_DIR", "PYTHONPYCACHEPREFIX", "OMP_NUM_THREADS")
        cls.environment = {name: os.environ[name] for name in kept if name in os.environ} | {
            "HOME": str(cls.home),
            "PATH": f"{cls.bin}:/usr/bin:/bin",
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
            "TORCHINDUCTOR_VEC_ISA_OK": "1",
        }

    def use(self, *command, **settings):
        return run(*command, cwd=self.home, env=self.environment | settings)

    def answer(self, *arguments):
        return json.loads(self.use("fusescope", *arguments).stdout)

    def test_a_step_is_captured_and_reported(self):
        self.use("fusescope", "capture", "-o", "run", "--", "python", HERE / "step.py")
        report = self.answer("report", "run", "--json")
        self.assertTrue(report["measured"])
        self.assertIn(["mm"], [row["nodes"] for row in report["rows"]])

    def test_a_graph_is_tuned(self):
        self.use("fusescope", "tune", "model.txt", "--device", "emulator", "--trials", "2", "-o", "tuned.json")
        self.assertEqual(self.answer("check", "model.txt", "--schedule", "tuned.json", "--json")["check"], "passed")

    def test_the_back_end_runs_our_kernels(self):
        answer = json.loads(self.use("python", HERE / "compiled.py").stdout)
        self.assertEqual(Path(answer["package"]).parent, self.site / "fusescope")
        (graph,) = answer["report"]
        self.assertEqual({launch["by"] for launch in graph["launches"]}, {"fusescope"})

    def test_the_window_shows_an_example_compiled_by_pytorchs_nvrtc(self):
        example = Path(self.answer("examples", "--json")["examples"][0]["path"])
        self.assertEqual(example.parent, self.site / "fusescope/share/fusescope/examples")
        if not list(self.pytorchs_site.glob("nvidia/*/lib/libnvrtc.so.*")):
            self.skipTest("this PyTorch has no CUDA")
        toolkit = {"LD_LIBRARY_PATH": "/usr/local/cuda/lib64", "CUDA_HOME": "/usr/local/cuda"}
        log = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": str(self.home / "loader")}
        self.use("fusescope-gui", "model.txt", "--panel", "ptx", "--screenshot", "a.png", **toolkit, **log)
        self.assertEqual((self.home / "a.png").read_bytes()[:4], b"\x89PNG")
        text = "".join(path.read_text() for path in self.home.glob("loader.*"))
        loaded = {Path(path) for path in re.findall(r"calling init: (.*libnvrtc.*)", text)}
        self.assertEqual({path.name.split(".")[0] for path in loaded}, {"libnvrtc", "libnvrtc-builtins"})
        self.assertEqual({path.parents[3] for path in loaded}, {self.pytorchs_site})

    def test_the_module_and_the_worker_start(self):
        (version,) = (path.stem.removeprefix("fusescope-") for path in self.site.glob("fusescope-*.dist-info"))
        self.assertIn(version, self.use("python", "-m", "fusescope", "--version").stdout)
        self.assertIn("protocol", self.use("fusescope-worker", "--version").stdout)

    def test_it_ends_quietly_when_its_reader_has_left(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        done = subprocess.run([self.bin / "fusescope", "examples"], stdout=writer, check=False)
        self.assertEqual(done.returncode, -signal.SIGPIPE)


class Wheel(FromPip, unittest.TestCase):
    @classmethod
    def requirement(cls):
        cls.wheel = Path(run(SOURCES / "assets/make_wheel.sh", cls.home / "dist").stdout.strip())
        return cls.wheel

    def test_it_is_for_any_python(self):
        self.assertRegex(self.wheel.name, r"^fusescope-[\d.]+-py3-none-manylinux")

    def test_it_carries_every_library_but_the_systems_and_opengls(self):
        package = self.site / "fusescope"
        carried = {path.name for path in self.site.glob("fusescope.libs/*")}
        self.assertEqual([name for name in carried if "GL" in name], [])
        for file in (package / "libfusescope.so", *package.glob("bin/*"), *self.site.glob("fusescope.libs/*")):
            for name in set(re.findall(r"NEEDED +(\S+)", run("objdump", "-p", file).stdout)) - carried:
                self.assertRegex(name, r"^(ld-linux.*|lib(c|m|dl|pthread|gcc_s|stdc\+\+|z|expat|X11|EGL|OpenGL))\.so")


class GitUrl(FromPip, unittest.TestCase):
    @classmethod
    def requirement(cls):
        """A repository of the working tree, so that changes are tested before they are committed."""
        copy = cls.home / "repository"
        ignored = {".git", *(path.name for path in SOURCES.glob("build*"))}
        shutil.copytree(SOURCES, copy, ignore=lambda folder, _: ignored if Path(folder) == SOURCES else ())
        git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        run(*git, "init")
        run(*git, "add", ".")
        run(*git, "commit", "--no-gpg-sign", "--message", "Copy")
        return f"git+{copy.as_uri()}"
