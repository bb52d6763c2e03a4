import asyncio
import json
import re
import socket
import subprocess
import sys
import threading
from dataclasses import replace

import pytest
from typer.testing import CliRunner

import mlclf
from mlclf.cli.main import app as cli
from mlclf.data import read_dataset
from mlclf.data.sample import NEW_TEXTS, TRAIN
from mlclf.inference.decisions import Review

pytest.importorskip("fastapi")
httpx = pytest.importorskip("httpx")

TEXTS = [*NEW_TEXTS, "", "？！", "two\nlines\u2028"]


@pytest.fixture(scope="module")
def model():
    data = read_dataset(TRAIN)
    classifier = mlclf.TextClassifier(preset="fast", refit=False).fit(data.texts, data.labels)
    classifier.model_.review = Review(below=0.9, min_precision=None)
    return classifier


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    model.save(folder := tmp_path_factory.mktemp("serving") / "model")
    return folder


@pytest.fixture(scope="module")
def send(model):
    """Sends requests all at once, each given as a path and httpx's keywords."""
    from mlclf.serving import create_app

    transport = httpx.ASGITransport(create_app(model, 10, 5000), raise_app_exceptions=False)

    async def together(requests):
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
            sent = (client.request("POST" if how else "GET", path, **how) for path, how in requests)
            return await asyncio.gather(*sent)

    return lambda *requests: asyncio.run(together(requests))


@pytest.mark.parametrize("top", [None, 2])
def test_rows_are_those_of_predict(send, folder, top):
    options = [f"--text={text}" for text in TEXTS] + ([f"--top={top}"] if top else [])
    printed = CliRunner().invoke(cli, ["predict", str(folder), *options]).stdout_bytes
    (response,) = send(("/predict", {"json": {"texts": TEXTS, "top": top}}))
    assert response.json()["predictions"] == list(map(json.loads, printed.splitlines()))
    assert {"no_known_token", "review"} < response.json()["predictions"][6].keys()


def test_concurrent_requests_share_batches_and_get_their_own_answers(send, model, monkeypatch):
    batches, answer = [], model.answer
    monkeypatch.setattr(model, "answer", lambda texts: batches.append(texts) or answer(texts))
    asked = [TEXTS[n % 7 :][: n % 4] for n in range(32)]
    responses = send(*(("/predict", {"json": {"texts": texts}}) for texts in asked))
    for texts, response in zip(asked, responses, strict=True):
        rows = response.json()["predictions"]
        assert [row["text"] for row in rows] == texts
        assert [row["labels"] for row in rows] == model.predict(texts)
    assert len(batches) < 16


def test_a_failed_batch_does_not_stop_the_next(send, model, monkeypatch):
    request = "/predict", {"json": {"texts": ["退款"]}}
    with monkeypatch.context() as patch:
        patch.setattr(model, "answer", lambda texts: 1 / 0)
        assert [response.status_code for response in send(request, request)] == [500, 500]
    assert send(request)[0].status_code == 200


def test_explain_health_and_openapi(send, model):
    explained, health, schema = send(
        ("/explain", {"json": {"texts": TEXTS, "top": 2}}), ("/health", {}), ("/openapi.json", {})
    )
    assert explained.json()["explanations"] == [e.as_dict(2) for e in mlclf.explain(model, TEXTS)]
    assert health.json() == {"status": "ok", "model": "text-cnnm", "labels": list(model.classes_)}
    assert schema.json()["paths"].keys() == {"/predict", "/explain", "/health"}


@pytest.mark.parametrize("path", ["/predict", "/explain"])
@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"", 422),
        (b"{", 422),
        (b'["a"]', 422),
        (b'{"text": "a"}', 422),
        (b'{"texts": "a"}', 422),
        (b'{"texts": [1, null]}', 422),
        (b'{"texts": [NaN]}', 422),
        (b'{"texts": ["\\ud800"]}', 422),
        (b'{"texts": [], "\\ud800": 1}', 422),
        (b'{"texts": ["a"], "top": 0}', 422),
        ('{"texts": ["退款"]}'.encode("gbk"), 400),
        (json.dumps({"texts": ["a"] * 11}).encode(), 413),
        pytest.param(json.dumps({"texts": ["a" * 5000]}).encode(), 413, id="long"),
    ],
)
def test_bad_input_gets_a_4xx_with_a_reason(send, path, body, status):
    (response,) = send((path, {"content": body, "headers": {"content-type": "application/json"}}))
    assert response.status_code == status
    assert isinstance(response.json()["detail"], str)


def test_a_body_of_undeclared_length_is_limited_too(send):
    async def chunks():
        for _ in range(6):
            yield b" " * 1000

    assert send(("/predict", {"content": chunks()}))[0].status_code == 413


def test_the_command_listens_on_loopback(folder, monkeypatch):
    hosts = []
    monkeypatch.setattr("uvicorn.Server.run", lambda _, s: hosts.append(s[0].getsockname()[0]))
    CliRunner().invoke(cli, ["serve", str(folder), "--port", "0"], catch_exceptions=False)
    assert hosts == ["127.0.0.1"]


@pytest.mark.parametrize(
    "body", [{"texts": [0] * 1000}, {"texts": [], **{f"key{n}": 0 for n in range(1000)}}]
)
def test_a_body_with_many_faults_is_refused_at_the_first(body):
    from pydantic import ValidationError

    from mlclf.serving import Query

    with pytest.raises(ValidationError) as refusal:
        Query.model_validate(body)
    assert refusal.value.error_count() <= 2


def test_health_answers_while_a_large_answer_is_written(model, monkeypatch):
    from mlclf import serving

    writing, healthy, rows = threading.Event(), threading.Event(), serving._rows

    def held_rows(*arguments):
        writing.set()
        assert healthy.wait(30)
        return rows(*arguments)

    async def ask():
        transport = httpx.ASGITransport(serving.create_app(model, 5000, 100_000))
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
            large = asyncio.create_task(client.post("/predict", json={"texts": ["退款"] * 2000}))
            await asyncio.to_thread(writing.wait, 30)
            assert (await client.get("/health")).status_code == 200
            healthy.set()
            return (await large).json()["predictions"]

    monkeypatch.setattr(serving, "_rows", held_rows)
    assert len(asyncio.run(ask())) == 2000


@pytest.mark.parametrize("workers", [1, 2])
def test_the_command_answers_and_stops_although_a_client_stalls(folder, model, workers):
    command = [sys.executable, "-m", "mlclf", "serve", folder, "--port=0", f"--workers={workers}"]
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as server,
        socket.socket() as stalled,
    ):
        try:
            port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stderr.readline())[1])
            stalled.connect(("127.0.0.1", port))
            stalled.sendall(b"POST /predict HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n{")
            with httpx.Client(timeout=120, trust_env=False) as client:
                response = client.post(f"http://127.0.0.1:{port}/predict", json={"texts": TEXTS})
            assert [row["labels"] for row in response.json()["predictions"]] == model.predict(TEXTS)
        finally:
            server.terminate()
        assert "Traceback" not in server.communicate(timeout=120)[1]


def test_a_missing_model_is_one_error_however_many_workers(tmp_path, monkeypatch):
    monkeypatch.setattr("mlclf.serving.share_threads", lambda workers: None)
    with pytest.raises(mlclf.InputError, match="no model in"):
        CliRunner().invoke(cli, ["serve", str(tmp_path), "--workers=2"], catch_exceptions=False)


@pytest.mark.parametrize(
    ("path", "key"), [("/predict", "predictions"), ("/explain", "explanations")]
)
def test_an_answer_says_that_its_text_was_cut(send, model, monkeypatch, path, key):
    monkeypatch.setattr(model.model_, "text", replace(model.model_.text, max_tokens=4))
    asked = [["退款"], ["快递太慢了还没有到", "发票"], ["好"]]
    responses = send(*((path, {"json": {"texts": texts}}) for texts in asked))
    cuts = [[row.get("cut") for row in response.json()[key]] for response in responses]
    assert cuts == [[None], [True, None], [None]]
