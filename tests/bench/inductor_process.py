"""Runs Inductor in a child process, so that a fault or a deadline costs only the graph in hand."""

from __future__ import annotations

import multiprocessing
import os
import pkgutil
import signal
import traceback
from multiprocessing.connection import Connection
from typing import Any

from graph_file import BenchError


def _is_gpu_usable() -> bool:
    """False once a kernel has faulted, which spoils the process."""
    import torch

    try:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
    except RuntimeError:
        return False
    return True


def _serve(connection: Connection, served: str) -> None:
    os.setpgrp()  # Its compile workers can then be stopped with it.
    inductor = pkgutil.resolve_name(served)()
    while True:
        try:
            method, arguments = connection.recv()
        except EOFError:
            return
        try:
            connection.send((getattr(inductor, method)(*arguments), None, True))
        except BenchError as error:
            connection.send((None, str(error), True))
        except Exception as error:  # noqa: BLE001  (the parent records it, and goes on)
            traceback.print_exc()
            connection.send((None, f"{type(error).__name__}: {error}", _is_gpu_usable()))


class InductorProcess:
    def __init__(self, served: str = "inductor:Inductor") -> None:
        """`served` names a class by its module, so that only the child imports PyTorch."""
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, served))
        self._process.start()
        theirs.close()

    @property
    def alive(self) -> bool:
        return self._process.is_alive()

    def __call__(self, method: str, *arguments: Any, timeout: float | None = None) -> Any:
        """Calls a method of the served class. Raises BenchError or TimeoutError."""
        try:
            self._connection.send((method, arguments))
            answer = self._connection.recv() if self._connection.poll(timeout) else None
        except (EOFError, OSError):
            answer = None, "its process ended", False
        if answer is None:
            self.stop()
            raise TimeoutError
        result, error, usable = answer
        if not usable:
            self.stop()
        if error:
            raise BenchError(f"Inductor: {error}")
        return result

    def close(self) -> None:
        """Gives it a moment to clean up before it is stopped."""
        self._connection.close()
        self._process.join(2)
        self.stop()

    def stop(self) -> None:
        if self._process.pid and self.alive:
            try:
                os.killpg(self._process.pid, signal.SIGKILL)
            except ProcessLookupError:  # It has not made its group yet.
                self._process.kill()
        self._process.join()
