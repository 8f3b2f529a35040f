"""A process that loads the libraries once, and forks a copy of itself for each local job.

Starting Python with NumPy, pandas and numba takes a second, which is longer than most jobs work.
multiprocessing's own fork server is not used, since each of its children runs the main module of
the calling program again.
"""

import atexit
import gc
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from retinaflow.parallel import ONE_THREAD
from retinaflow.patches import start_numba
from retinaflow.pipeline.jobs.running import share_compiled_code

ENVIRONMENT = ONE_THREAD | {
    "JE_ARROW_MALLOC_CONF": "background_thread:false",  # no thread would survive a fork
    # glibc would hand each freed array back to the kernel, and fault its pages in for the next.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
}
# A run begins as soon as it can inspect and measure. The rest is loaded beside its first jobs.
FIRST_MODULES = (
    "snakemake.iocontainers",
    "snakemake.logging",
    *(f"retinaflow.pipeline.jobs.{name}" for name in ("inspect", "measure", "numba_cache")),
    "retinaflow.io.decoders.bitmaps",
    "scipy.ndimage",
)
LATER_MODULES = (
    *(f"retinaflow.pipeline.jobs.{name}" for name in ("split", "search", "evaluate", "publish")),
    "retinaflow.framework.classification",
    "retinaflow.pipeline.jobs.report",
    "retinaflow.report.classification",
    "matplotlib.backends.backend_svg",
    "matplotlib.style",
)
MOST_REQUEST_BYTES = 2**16
STOPPING_SECONDS = 2
SUCCESS = b"0"


class Launcher:
    """It starts loading at once, and ends with this process."""

    def __init__(self) -> None:
        self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, "-P", "-m", __name__]
            self._process = subprocess.Popen(
                command, stdin=theirs.fileno(), env=os.environ | ENVIRONMENT
            )
        self.later_modules = list(LATER_MODULES)  # more may be added until the first job
        self._used, self._lock = False, threading.Lock()
        atexit.register(self.stop)

    def run(self, script: str, temporary_folder: str) -> bool:
        """Whether the script ran to its end. Several threads may call this at once."""
        with self._lock:
            if not self._used:
                self._requests.send(json.dumps(self.later_modules).encode())
            self._used = True
        request = json.dumps([script, os.getcwd(), temporary_folder]).encode()  # noqa: PTH109
        answers, answer = os.pipe()
        with open(answers, "rb") as file:  # noqa: PTH123 (it is no path)
            try:
                socket.send_fds(self._requests, [request], [answer])
            finally:
                os.close(answer)
            return file.read(1) == SUCCESS  # a job that fails or is killed says nothing

    def stop(self) -> None:
        self._requests.close()
        # It waits for its last jobs, so that their time counts as the run's.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(STOPPING_SECONDS if self._used else 0)
        self._process.kill()
        self._process.wait()


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it with no traceback
    share_compiled_code()
    _load(FIRST_MODULES)
    signal.signal(signal.SIGCHLD, lambda *_: _reap(os.WNOHANG))
    requests = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if modules := requests.recv(MOST_REQUEST_BYTES):
        _serve_while_loading(requests, json.loads(modules))
    _end()


def _serve_while_loading(requests: socket.socket, modules: list[str]) -> None:
    """A copy of this process loads the modules and then takes over, so that no job waits."""
    relieved, loading = os.pipe()
    if os.fork() == 0:
        _load(modules)
        os.close(loading)
        while _start_job(requests):
            pass
        _end()
    os.close(loading)
    watched = [relieved, requests.fileno()]
    while relieved not in select.select(watched, [], [])[0] and _start_job(requests):
        pass


def _start_job(requests: socket.socket) -> bool:
    """Wait for a request, and fork its job. False once no more will come."""
    request, answers, *_ = socket.recv_fds(requests, MOST_REQUEST_BYTES, 1)
    if request:
        if os.fork() == 0:
            requests.close()
            _run_job(answers[0], *json.loads(request))
        os.close(answers[0])
    return bool(request)


def _end() -> NoReturn:
    _reap(0)
    os._exit(0)


def _load(modules: Iterable[str]) -> None:
    gc.disable()
    for name in modules:
        import_module(name)
    start_numba()
    gc.freeze()  # or a job's first collection would touch, and so copy, every page
    gc.enable()


def _reap(options: int) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass


def _run_job(answer: int, script: str, folder: str, temporary_folder: str) -> NoReturn:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        os.chdir(folder)
        tempfile.tempdir = temporary_folder
        runpy.run_path(script, run_name="__main__")
        os.write(answer, SUCCESS)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)  # clearing the libraries away would take longer than many a job


if __name__ == "__main__":
    serve()
