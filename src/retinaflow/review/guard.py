"""Who may ask the server: the page that it served, on this computer, with the printed token."""

from hmac import compare_digest
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = ("127.0.0.1", "localhost", "::1")
SAFETY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",  # the address holds the token
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # patients' scans must not stay in the browser's cache
}


class Guard:
    """The token begins every path. A cookie would also go to other servers on this host."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SAFETY_HEADERS)
            await send(message)

        refusal = "Open the address that `retinaflow review` printed."
        app = self.app if self._allows(scope) else PlainTextResponse(refusal, 403)
        await app(scope, receive, send_safely)

    def _allows(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        host, token = headers.get("host", ""), scope["path"].split("/")[1]
        try:
            is_local = urlsplit(f"//{host}").hostname in LOOPBACK  # any port, for an ssh tunnel
        except ValueError:
            return False
        is_ours = headers.get("origin", f"http://{host}") == f"http://{host}"
        return is_local and is_ours and compare_digest(token.encode(), self.token.encode())
