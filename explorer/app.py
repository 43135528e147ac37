"""The Flask application: the page, and the JSON that it draws."""

from collections.abc import Sequence
from typing import Any

import flask
import numpy as np
from werkzeug.exceptions import BadRequest, HTTPException, RequestEntityTooLarge

from data_pipeline import tokenizer
from data_pipeline.errors import InputError
from explorer.assets import PLOTLY
from explorer.gallery import Gallery
from explorer.readers import Readers
from models.explanation import explain
from models.reader import Reader

REQUEST_BYTES = 1_000_000
CONTEXT_WORDS = 12_000  # a reader takes far more, but each word costs the page up to 500 numbers

_HEADERS = {
    # Plotly writes its styles inline, and saves a chart as an image by way of a blob.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def create_app(readers: Readers, gallery: Gallery, hosts: Sequence[str] | None) -> flask.Flask:
    """`hosts` are the names that a request's Host header may have; None allows any."""
    app = flask.Flask(__name__)
    app.config.update(DEBUG=False, MAX_CONTENT_LENGTH=REQUEST_BYTES, TRUSTED_HOSTS=hosts)
    app.json.sort_keys = False  # type: ignore[attr-defined]

    @app.get("/")
    def page() -> str:
        return flask.render_template("index.html", readers=readers.names)

    @app.get("/plotly.min.js")
    def plotly() -> flask.Response:
        return flask.send_file(PLOTLY, "text/javascript")

    @app.get("/api/gallery")
    def examples() -> dict[str, Any]:
        return gallery.state()

    @app.post("/api/answer")
    def answer() -> dict[str, Any]:
        body = _body()
        reader = readers.get(body.get("reader", readers.names[0]))
        return _answer(reader, body["question"], body["context"], body["handle_impossible_answer"])

    @app.errorhandler(InputError)
    def mistaken(error: InputError) -> tuple[dict[str, Any], int]:
        return refused(BadRequest(str(error)))

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> tuple[dict[str, Any], int]:
        return {"error": error.description}, error.code or 500

    @app.after_request
    def guarded(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    return app


def _body() -> dict[str, Any]:
    if (flask.request.content_length or 0) > REQUEST_BYTES:
        raise RequestEntityTooLarge(f"the request has over {REQUEST_BYTES:,} bytes")
    try:
        body = flask.request.get_json()
    except (BadRequest, RecursionError) as error:
        raise InputError("the request is not valid JSON") from error
    if not isinstance(body, dict):
        raise InputError('the request must be a JSON object with a "question" and a "context"')
    for name in ("question", "context"):
        if not isinstance(body.get(name), str):
            raise InputError(f'"{name}" must be given, as a string')
    if not isinstance(body.setdefault("handle_impossible_answer", False), bool):
        raise InputError('"handle_impossible_answer" must be true or false')
    # No text has more words than characters, so an ordinary one need not be counted.
    context = body["context"]
    if len(context) > CONTEXT_WORDS and _count_words(context) > CONTEXT_WORDS:
        raise RequestEntityTooLarge(f"the context has over {CONTEXT_WORDS:,} words and signs")
    return body


def _count_words(text: str) -> int:
    return len(tokenizer.split(tokenizer.as_tensor([text])).words)


def _answer(reader: Reader, question: str, context: str, abstain: bool) -> dict[str, Any]:
    architecture = reader.model.architecture
    found = explain(reader, question, context, handle_impossible_answer=abstain and architecture.no_answer)
    arrays = {"start": found.start, "end": found.end} | found.tensors
    return found.answers[0] | {
        "answers": found.answers,
        "answerable": found.answerable if architecture.no_answer else None,
        "question_words": found.question_words,
        "context_words": found.context_words,
        "strategies": architecture.matchings if "matches" in arrays else [],
        "tensors": {name: np.round(each.astype(float), 5).tolist() for name, each in arrays.items()},
    }
