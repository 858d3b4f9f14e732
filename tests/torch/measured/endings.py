"""Processes that end in different ways, one after another. Each is forked, so that PyTorch is imported once."""

import multiprocessing
import os
import sys
import threading
import time

import torch
import torch._inductor.compile_fx

x = torch.ones(4, 4)


def loop(steps):
    step = torch.compile(lambda x: x @ x)
    for _ in range(steps):
        step(x).sum()


def too_short():
    loop(3)


def ends_in_the_profile():
    loop(7)
    x.cumsum(0)


def in_a_thread():
    thread = threading.Thread(target=loop, args=(7,))
    thread.start()
    thread.join()


def always_profiles():
    with torch.profiler.profile(acc_events=True):
        loop(12)


def recorder_fails():
    sys.modules["fusescope_recorder.window"].Window.end_step = None
    loop(12)
    assert sys.gettrace() is None and not torch.autograd._profiler_enabled()


def compiles_in_the_profile():
    step, other = torch.compile(lambda x: x @ x), torch.compile(lambda x: x + 1, backend="eager")
    for number in range(14):
        step(x)
        if number == 5:
            other(x)


def evaluates_first():
    weight = torch.nn.Parameter(x.clone())
    optimizer, step = torch.optim.SGD([weight]), torch.compile(lambda x: x @ x)
    for number in range(40):
        result = step(x)
        if number >= 28:
            (result * weight).sum().backward()
            optimizer.step()


def ended_from_a_thread():
    os.environ["FUSESCOPE_CAPTURE_STEPS"] = "1"
    threading.Thread(target=loop, args=(1000,)).start()
    for _ in range(6000):
        time.sleep(0.1)
    sys.exit("it was not ended")


CASES = [too_short, ends_in_the_profile, in_a_thread, always_profiles, recorder_fails, compiles_in_the_profile]
CASES += [evaluates_first, ended_from_a_thread]

if __name__ == "__main__":
    for case in CASES:
        process = multiprocessing.get_context("fork").Process(target=case)
        process.start()
        process.join()
        assert process.exitcode == 0, case
