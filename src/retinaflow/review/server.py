"""The review's web application. No address names a file, so it can serve only the study's scans."""

from collections.abc import Callable
from pathlib import Path

from pydantic import TypeAdapter, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from retinaflow.errors import InputError
from retinaflow.framework.view import Picture
from retinaflow.review.encoding import case_json, overlays_json, palette_json, png, view_json
from retinaflow.review.guard import Guard
from retinaflow.review.session import Conflict, Session
from retinaflow.study.edits import Entry

PAGE = Path(__file__).with_name("static")
MOST_BYTES = 2**20  # of one edit

_ENTRY: TypeAdapter[Entry] = TypeAdapter(Entry)


def make_app(session: Session, token: str) -> Starlette:
    routes = [
        Route("/cases", list_cases),
        Route("/palette", lambda _: JSONResponse(palette_json())),
        Route("/labels", reveal_labels, methods=["POST"]),
        Route("/cases/{case:int}", show_case),
        Route("/cases/{case:int}/actions", add_action, methods=["POST"]),
        Route("/cases/{case:int}/actions/{count:int}", undo_action, methods=["DELETE"]),
        Route("/cases/{case:int}/pictures/{picture:int}.png", show_picture),
        Route("/cases/{case:int}/pictures/{picture:int}", show_overlays),
        Mount("/", StaticFiles(directory=PAGE, html=True)),
    ]
    conflict = "This scan was changed in another page. It is shown as it now stands."
    app = Starlette(
        routes=[Mount(f"/{token}", routes=routes)],
        middleware=[Middleware(Guard, token=token)],
        exception_handlers={
            InputError: _told(422, str),
            OSError: _told(507, lambda error: f"Nothing was saved: {error}"),
            ValidationError: _told(400, lambda _: "That is no correction."),
            Conflict: _told(409, lambda _: conflict),
        },
    )
    app.state.session = session
    return app


def _told(
    status: int, words: Callable[[Exception], str]
) -> Callable[[Request, Exception], Response]:
    return lambda _, error: PlainTextResponse(words(error), status)


def list_cases(request: Request) -> Response:
    session: Session = request.app.state.session
    return JSONResponse({"cases": list(map(case_json, session.cases)), "blind": session.blind})


def reveal_labels(request: Request) -> Response:
    return JSONResponse(request.app.state.session.reveal())


def show_case(request: Request) -> Response:
    session, number = _case(request)
    view = session.view(number)
    return JSONResponse(view_json(session.cases[number], view))


async def add_action(request: Request) -> Response:
    session, number = _case(request)
    if int(request.headers.get("content-length", MOST_BYTES + 1)) > MOST_BYTES:
        raise HTTPException(413, "That stroke is too long. Draw it in parts.")
    await run_in_threadpool(session.add, number, _ENTRY.validate_json(await request.body()))
    return JSONResponse(case_json(session.cases[number]))


def undo_action(request: Request) -> Response:
    session, number = _case(request)
    session.undo(number, request.path_params["count"])
    return JSONResponse(case_json(session.cases[number]))


def show_picture(request: Request) -> Response:
    return Response(png(_picture(request)), media_type="image/png")


def show_overlays(request: Request) -> Response:
    return JSONResponse(overlays_json(_picture(request)))


def _case(request: Request) -> tuple[Session, int]:
    session, number = request.app.state.session, request.path_params["case"]
    if number >= len(session.cases):
        raise HTTPException(404)
    return session, number


def _picture(request: Request) -> Picture:
    session, number = _case(request)
    pictures = session.view(number).pictures
    if request.path_params["picture"] >= len(pictures):
        raise HTTPException(404)
    return pictures[request.path_params["picture"]]
