"""The memory of an API with its request processes, and without its embedded worker. Linux only."""

import re
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil


def _kilobytes(text, name):
    return int(re.search(rf"^{name}:\s*(\d+)", text, re.MULTILINE)[1])


def _processes(server):
    processes = [api := psutil.Process(server.process.pid)]
    for child in api.children():
        with suppress(psutil.Error):
            if "embedded" not in child.cmdline():
                processes += [child, *child.children()]
    return processes


def idle_gigabytes(server):
    """What the API holds now. Its processes forget their earlier peaks."""
    for each in _processes(server):
        with suppress(OSError):
            Path(f"/proc/{each.pid}/clear_refs").write_text("5")
    return _peak_gigabytes(server)


def _peak_gigabytes(server):
    """Shared pages count once. Each process counts at its own peak, so sampling misses none."""
    total = 0
    for each in _processes(server):
        with suppress(OSError, TypeError):  # It has just ended.
            files = (Path(f"/proc/{each.pid}/{name}") for name in ("smaps_rollup", "status"))
            shares, status = (file.read_text() for file in files)
            total += (
                _kilobytes(shares, "Pss")
                + _kilobytes(status, "VmHWM")
                - _kilobytes(status, "VmRSS")
            )
    return total * 1024 / 1e9


@contextmanager
def watching_memory(server):
    """Yields an object whose `peak` is the most GB that the API held meanwhile."""
    seen, done = SimpleNamespace(peak=idle_gigabytes(server)), threading.Event()

    def watch():
        while not done.wait(0.1):
            seen.peak = max(seen.peak, _peak_gigabytes(server))

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield seen
    finally:
        done.set()
        watcher.join()
        seen.peak = max(seen.peak, _peak_gigabytes(server))
