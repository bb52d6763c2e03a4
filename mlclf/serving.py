"""A model behind HTTP: predict, explain, health and OpenAPI. It needs the `serve` extra."""

import asyncio
import io
from collections import deque
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import orjson
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt, model_validator
from starlette.types import ASGIApp, Message, Receive, Scope, Send

import mlclf
from mlclf.classifier import TextClassifier
from mlclf.data.examples import as_texts
from mlclf.data.writers import JsonWriter
from mlclf.errors import InputError
from mlclf.inference.answers import Answers
from mlclf.inference.predictions import answer_columns
from mlclf.threads import share_threads

_FEW_SCORES = 10_000  # writing more on the event loop would hold up every other request

# With a constraint, pydantic also refuses lone surrogates, which no answer could echo.
Text = Annotated[str, Field(min_length=0)]
Row = Annotated[dict[Text, Text | StrictBool | StrictInt | float | None], Field(max_length=1000)]


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid")

    texts: list[Text | Row] = Field(fail_fast=True, description="Texts, or rows by column name.")
    top: StrictInt | None = Field(None, ge=1, description="Give only this many scores, or spans.")

    @model_validator(mode="before")
    @classmethod
    def _first_keys(cls, body: Any) -> Any:
        """One unknown key is enough to refuse a body, and an error for each would take seconds."""
        if not isinstance(body, dict):
            return body
        return dict(islice(body.items(), len(cls.model_fields) + 1))


class Prediction(BaseModel):
    text: str
    labels: list[Any] = Field(description="Likeliest first.")
    scores: dict[str, float]
    no_known_token: bool | None = Field(None, description="There only when it is true.")
    cut: bool | None = Field(None, description="There only if the text ran past max_tokens.")
    review: bool | None = Field(None, description="There if the model has a rule for review.")


class Predictions(BaseModel):
    predictions: list[Prediction]


def create_app(classifier: TextClassifier, max_batch: int, max_body: int) -> FastAPI:
    """An app that takes up to `max_batch` texts, in up to `max_body` bytes, a request."""
    app = FastAPI(title="mlclf", version=mlclf.__version__, redoc_url=None)
    app.add_middleware(_BodyLimit, limit=max_body)
    app.exception_handler(RequestValidationError)(_refuse)
    batcher, explaining = _Batcher(classifier, max_batch), asyncio.Lock()
    classes = list(map(str, classifier.model_.classes))
    classifier.model_.answer(
        ["预热 warm-up"]
    )  # or the first caller would wait for the kernels to load

    def texts_of(query: Query) -> list[str]:
        if len(query.texts) > max_batch:
            raise HTTPException(413, f"Send at most {max_batch:,} texts; got {len(query.texts):,}.")
        try:
            return as_texts(query.texts, classifier.model_.layout)
        except InputError as error:
            raise HTTPException(422, str(error)) from None

    @app.post("/predict", response_model=Predictions)
    async def predict(query: Query) -> Response:
        """Each text's labels and scores, as `mlclf predict` gives them."""
        texts = texts_of(query)
        answers = await batcher.answer(texts)
        rows = partial(_rows, texts, answers, classes, query.top or classifier.model_.listed)
        large = answers.listed_scores.size > _FEW_SCORES
        return _json({"predictions": await asyncio.to_thread(rows) if large else rows()})

    @app.post("/explain")
    async def explain(query: Query) -> Response:
        """The spans that drove each predicted label: eight, unless `top` is given."""
        texts = texts_of(query)

        def explanations() -> list[dict[str, Any]]:
            try:
                return [one.as_dict(query.top or 8) for one in mlclf.explain(classifier, texts)]
            except InputError as error:  # an export has nothing to explain with
                raise HTTPException(422, str(error)) from None

        async with explaining:  # one at a time, so that they cannot crowd out predictions
            return _json({"explanations": await asyncio.to_thread(explanations)})

    @app.get("/health")
    async def health() -> dict[str, Any]:
        """That the model is ready, and what it is."""
        caveat = {} if classifier.model_.calibrated else {"calibrated": False}
        return {"status": "ok", "model": classifier.model, "labels": classes, **caveat}

    return app


def load_app(folder: Path, device: str, max_batch: int, max_body: int, workers: int = 1) -> FastAPI:
    """The app for a saved model, in one of so many processes that share the machine's cores."""
    if workers > 1:
        share_threads(workers)
    return create_app(mlclf.load(folder, device=device), max_batch, max_body)


class _Batcher:
    """Requests that arrive while the model is busy are answered together. None waits for more."""

    def __init__(self, classifier: TextClassifier, size: int) -> None:
        self._classifier, self._size = classifier, size
        self._waiting = deque[tuple[list[str], asyncio.Future[Answers]]]()
        self._worker: asyncio.Task[None] | None = None

    async def answer(self, texts: list[str]) -> Answers:
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((texts, future))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await future

    async def _work(self) -> None:
        while self._waiting:
            texts, parts = list[str](), []
            while self._waiting and len(texts) < self._size:
                own, future = self._waiting.popleft()
                parts.append((future, slice(len(texts), len(texts) + len(own))))
                texts += own
            (outcome,) = await asyncio.gather(
                asyncio.to_thread(self._classifier.answer, texts), return_exceptions=True
            )
            for future, part in parts:
                if future.cancelled():
                    continue
                if isinstance(outcome, BaseException):
                    future.set_exception(outcome)
                else:
                    future.set_result(outcome.take(part))


class _BodyLimit:
    """Counts bytes as they come, since a chunked body declares no length."""

    def __init__(self, app: ASGIApp, limit: int) -> None:
        self.app, self.limit = app, limit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def counted() -> Message:
            nonlocal size
            try:
                message = await receive()
            except asyncio.CancelledError:  # the server is stopping, and the client has stalled
                raise HTTPException(408, "The request did not arrive in full.") from None
            size += len(message.get("body", b""))
            if size > self.limit:
                raise HTTPException(413, f"Send at most {self.limit:,} bytes.")
            return message

        await self.app(scope, counted, send)


async def _refuse(request: Request, error: RequestValidationError) -> Response:
    """One sentence. FastAPI's own answer echoes the input, and fails where that is not JSON."""
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"])).encode(errors="replace").decode()
    usage = 'Send {"texts": ["..."]} as application/json.'
    return _json({"detail": f"{place}: {first['msg']}. {usage}"}, 422)


def _rows(texts: list[str], answers: Answers, classes: list[str], top: int | None) -> list[Any]:
    """The lines that `mlclf predict` would write, and which texts were cut."""
    columns = {"text": texts} | answer_columns(answers, classes, top, tabular=False)
    columns["cut"] = [cut or None for cut in answers.cut.tolist()]
    rows = [
        {name: value for name, value in zip(columns, values, strict=True) if value is not None}
        for values in zip(*columns.values(), strict=True)
    ]
    lines = io.BytesIO()
    writer = JsonWriter(lines, list(columns), [] if top else classes)
    writer.write(rows, None if top else answers.scores)
    return list(map(orjson.Fragment, lines.getvalue().splitlines()))


def _json(content: Any, status: int = 200) -> Response:
    return Response(orjson.dumps(content), status, media_type="application/json")
