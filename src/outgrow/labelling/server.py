"""The page's addresses. All of them lie under a secret token, and answer only to the loopback's names."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from typing import Any

from flask import Flask, Response, abort, jsonify, request

from outgrow.errors import OutgrowError
from outgrow.labelling.cards import Card, picture
from outgrow.labelling.refitting import Refitter
from outgrow.labelling.sitting import StaleError

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def make_app(refitter: Refitter, token: str, on_finish: Callable[[], None]) -> Flask:
    """The application for one sitting. It calls `on_finish` once the Finish button has had its answer."""
    app, sitting, root = Flask(__name__, static_url_path=f"/{token}/static"), refitter.sitting, f"/{token}"
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=2**20)

    def state(**more: Any) -> Response:
        return jsonify(sitting.view() | {"fitting": refitter.is_running, "failure": refitter.failure} | more)

    def shown(name: str) -> Card:
        return sitting.card(name) or abort(404)

    @app.before_request
    def check_token() -> Response | None:
        if secrets.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            return None
        return Response("Open the whole address that outgrow label printed.\n", 403, mimetype="text/plain")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers["Cache-Control"] = "private, max-age=600" if request.endpoint == "image" else "no-store"
        return response

    @app.errorhandler(OutgrowError)
    def refuse(error: OutgrowError) -> tuple[Response, int]:
        return state(error=str(error)), 409 if isinstance(error, StaleError) else 422

    @app.get(f"{root}/")
    def page() -> Response:
        return app.send_static_file("page.html")

    @app.get(f"{root}/state")
    def current() -> Response:
        return state()

    @app.get(f"{root}/cards/<name>")
    def card(name: str) -> Response:
        return jsonify(shown(name).whole())

    @app.get(f"{root}/cards/<name>/<int:number>")
    def image(name: str, number: int) -> Response:
        sources = list(shown(name).images.values())
        content, kind = (picture(sources[number]) if number < len(sources) else None) or abort(404)
        return Response(content, mimetype=kind)

    @app.post(f"{root}/answer")
    def answer() -> Response:
        sitting.answer(_given("turn", int), _given("card", str), _given("label", str))
        return state()

    @app.post(f"{root}/skip")
    def skip() -> Response:
        sitting.answer(_given("turn", int), _given("card", str), None)
        return state()

    @app.post(f"{root}/undo")
    def undo() -> Response:
        sitting.undo(_given("turn", int))
        return state()

    @app.post(f"{root}/instructions")
    def instruct() -> Response:
        sitting.instruct(_given("text", str), _given("was", str))
        return state()

    @app.post(f"{root}/finish")
    def finish() -> Response:
        summary = refitter.finish()
        response = state(finished={name: summary[name] for name in ("verdict", "files")}, folder=str(sitting.folder))
        response.call_on_close(on_finish)
        return response

    return app


def _given(name: str, kind: type) -> Any:
    """A field of the request's JSON."""
    body = request.get_json()
    return body[name] if isinstance(body, dict) and isinstance(body.get(name), kind) else abort(400)
