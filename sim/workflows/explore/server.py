"""Serves the page on the loopback address, and keeps Solara from contacting anyone.

Left to itself, Solara sends usage reports, and fetches from a CDN any script that it lacks.
"""

import os
import socket
import threading
import warnings
import webbrowser
from typing import Any
from urllib.parse import urlsplit

from ...config.request import Request
from ...errors import InputError
from ...progress import console
from .session import Session

HOST = "127.0.0.1"
_NAMES = (HOST, "localhost")
_OFFLINE = {
    "SOLARA_APP": f"{__package__}.page",
    "SOLARA_MODE": "production",
    "SOLARA_TELEMETRY_MIXPANEL_ENABLE": "false",
    "SOLARA_TELEMETRY_SERVER_USER_ID": "none",
    "SOLARA_ASSETS_PROXY": "true",  # the page then asks this server, and not the CDN
    "SOLARA_THEME_SHOW_BANNER": "false",
    "SOLARA_THEME_LOADER": "plain",
    "SOLARA_KERNEL_CULL_TIMEOUT": "10m",
}
_ONLY_HERE = b"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"

opening: list[Request] = []
"""What each new page starts from. Solara imports the page by name, so it cannot be passed."""


def _local_only(app: Any) -> Any:
    """Turns away other sites' pages, and has the browser refuse to load from anywhere else."""
    from starlette.responses import PlainTextResponse

    async def guarded(scope: Any, receive: Any, send: Any) -> None:
        async def send_with_policy(message: Any) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"content-security-policy", _ONLY_HERE)]
            await send(message)

        headers = {name: value.decode("latin-1") for name, value in scope.get("headers", ())}
        origin = f"http://{headers.get(b'host', HOST)}"
        if urlsplit(origin).hostname in _NAMES and headers.get(b"origin", origin) == origin:
            await app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse("This page is for this computer only.", 403)(scope, receive, send)

    return guarded


def _application() -> Any:
    os.environ.update(_OFFLINE)
    from solara.server import settings

    assets = settings.assets.proxy_cache_dir
    if not any(assets.glob("requirejs@*")):
        raise InputError(
            "explore needs solara-assets, to work offline: install trustsim with its [explore] extra."
        )
    from solara.server.starlette import app
    from starlette.routing import Mount
    from starlette.staticfiles import StaticFiles

    warnings.filterwarnings("ignore", "Cookies with samesite")  # about embedding in other sites
    # Ahead of Solara's own route, which would download whatever is missing.
    app.routes.insert(0, Mount("/_solara/cdn", StaticFiles(directory=assets)))
    return _local_only(app)


def serve(request: Request) -> None:
    import uvicorn

    port = request.options["port"]
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(
            f"port={port} cannot be used ({os.strerror(error.errno or 0)}). Choose another."
        ) from None
    with listener:
        console.quiet = True
        # Compiles, and finds any mistake in a user's model, while there is still a terminal to say so.
        Session(request).now.trials_of(1)
        opening[:] = [request]
        config = uvicorn.Config(_application(), log_level="error", timeout_graceful_shutdown=2)
        address = f"http://{HOST}:{listener.getsockname()[1]}/"
        print(f"The explorer is at {address} (Ctrl-C stops it)", flush=True)
        if request.options["browser"]:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        uvicorn.Server(config).run([listener])
