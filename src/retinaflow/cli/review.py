"""`retinaflow review`: serve the page on this computer alone."""

import secrets
import socket
import webbrowser
from pathlib import Path

import uvicorn

from retinaflow.cli.console import CONSOLE
from retinaflow.errors import InputError, Problem
from retinaflow.grammar import counted
from retinaflow.pipeline.plan.project import usable_project
from retinaflow.review.server import make_app
from retinaflow.review.session import Session

LOOPBACK = "127.0.0.1"


def review_project(config: Path, port: int, browser: bool) -> None:
    with CONSOLE.status("Reading the sheets"):
        # Rejections that leave a task too small must not lock the page on which to undo them.
        session = Session(usable_project([config], reviewed=False))
    if not session.cases:
        raise InputError(Problem(str(config), "has no scans to review", "Add a study of scans"))
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        what = f"cannot be used ({error.strerror})"
        raise InputError(Problem(f"port {port}", what, "Choose another, or give none")) from None
    token = secrets.token_urlsafe(24)
    address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/"
    print(f"Reviewing {counted(len(session.cases), 'sample')} at {address}")
    print(f"Each change is saved at once in {session.folder}. Ctrl-C stops.", flush=True)
    if browser:
        webbrowser.open(address)
    settings = uvicorn.Config(
        make_app(session, token), log_level="warning", lifespan="off", ws="none"
    )
    uvicorn.Server(settings).run([listener])
