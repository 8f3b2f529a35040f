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
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from retinaflow.parallel import ONE_THREAD
from retinaflow.patches import start_numba
from retinaflow.pipeline.jobs.running import share_compiled_code

# No thread would survive a fork.
ENVIRONMENT = ONE_THREAD | {"JE_ARROW_MALLOC_CONF": "background_thread:false"}
SHARED_JOBS = ("inspect", "measure", "split", "search", "evaluate", "publish", "report")
SHARED_MODULES = (
    "snakemake.iocontainers",
    "snakemake.logging",
    *(f"retinaflow.pipeline.jobs.{name}" for name in (*SHARED_JOBS, "numba_cache")),
    "retinaflow.framework.classification",
    "retinaflow.io.decoders.bitmaps",
    "scipy.ndimage",
    "matplotlib.figure",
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
        self._used = False
        atexit.register(self.stop)

    def load(self, module: str) -> None:
        """One more, which several of this run's jobs will need."""
        self._requests.send(module.encode())

    def run(self, script: str, temporary_folder: str) -> bool:
        """Whether the script ran to its end. Several threads may call this at once."""
        request = json.dumps([script, os.getcwd(), temporary_folder]).encode()  # noqa: PTH109
        self._used = True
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
    _load(SHARED_MODULES)
    signal.signal(signal.SIGCHLD, lambda *_: _reap(os.WNOHANG))
    requests = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    while True:
        request, answers, *_ = socket.recv_fds(requests, MOST_REQUEST_BYTES, 1)
        if not request:
            _reap(0)
            os._exit(0)
        if not answers:
            _load([request.decode()])
            continue
        if os.fork() == 0:
            requests.close()
            _run_job(answers[0], *json.loads(request))
        os.close(answers[0])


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
