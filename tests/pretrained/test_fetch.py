"""Choosing and downloading an encoder, from a Hub on loopback, from none, and from the real one."""

import hashlib
import json
import logging
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

import mlclf
from mlclf.errors import InputError
from mlclf.fitting.encoders import choice, fetch

COMMIT = "0" * 40


@pytest.fixture
def hub(checkpoint, tmp_path, monkeypatch):
    """It has the tiny encoder under any name, and lists what it was asked for."""
    asked, stalled = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            if "stalls" in self.path:
                stalled.wait()
            file = checkpoint / self.path.split("/", 5)[-1]
            content = file.read_bytes() if file.is_file() else b""
            self.send_response(403 if "private" in self.path else 200 if content else 404)
            headers = {
                "X-Repo-Commit": COMMIT,
                "ETag": hashlib.sha1(content).hexdigest(),
                "Content-Length": len(content),
            }
            for name, value in (
                headers | ({} if content else {"X-Error-Code": "EntryNotFound"})
            ).items():
                self.send_header(name, value)
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.server_port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    choice._if_available.cache_clear()
    yield asked
    choice._if_available.cache_clear()
    stalled.set()
    server.shutdown()


def test_the_first_use_downloads_and_says_so_and_the_next_does_not(hub, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "mlclf")
    assert fetch.load("owner/tiny").depth == 3
    assert "Downloading owner/tiny (0 MB)" in caplog.text
    assert {path.rpartition(".")[2] for path in hub if "/resolve/" in path} == {
        "json",
        "safetensors",
    }
    hub.clear()
    fetch._from_hub.cache_clear()
    monkeypatch.setattr(fetch, "_convert", None)
    assert (fetch.load("owner/tiny").depth, hub) == (3, [])


def test_a_damaged_cache_is_made_again(hub):
    fetch.load("owner/tiny")
    fetch._from_hub.cache_clear()
    (cached,) = fetch.cache_folder().iterdir()
    cached.write_bytes(cached.read_bytes()[:999])
    assert fetch.load("owner/tiny").depth == 3


def test_auto_asks_for_a_pinned_revision(hub, small, train_data):
    mlclf.make_classifier(**small).fit(train_data.take(range(60)))
    assert {len(path.split("/")[4]) for path in hub if "/resolve/" in path} == {40}


@pytest.mark.parametrize("given", [{"pretrained": "none"}, {"preset": "fast"}, {"model": "linear"}])
def test_these_never_touch_the_network(hub, rows, given):
    mlclf.make_classifier(**given).fit(*rows(12, seed=0))
    assert hub == []


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("owner/stalls", "did not answer|timed out"),
        ("owner/private", "403"),
        ("no/such/dir", "a folder"),
    ],
)
def test_a_named_encoder_that_cannot_be_had_is_an_error(hub, rows, monkeypatch, name, message):
    monkeypatch.setattr(fetch, "_PATIENCE", 0.2 if "stalls" in name else 30)
    with pytest.raises(InputError, match=message):
        mlclf.make_classifier(pretrained=name).fit(*rows(12, seed=0))


def test_offline_auto_says_one_line_and_trains_without(small, rows, caplog):
    choice._if_available.cache_clear()
    classifier = mlclf.make_classifier(**small).fit(*rows(30, seed=0))
    (note,) = (own.message for own in caplog.records if own.levelno >= logging.WARNING)
    assert "Training without it" in note and "\n" not in note
    assert "pretrained" not in {scorer.kind for scorer in classifier.model_.scorers}


@pytest.mark.parametrize(
    ("texts", "language"),
    [
        (["我的快递还没到", "iPhone 充不进电", "12345"], "zh"),
        (["My parcel has not arrived yet", "I want a refund for this order"], "en"),
        (["Ich kann mich nicht anmelden und mein Passwort ist falsch"], "de"),
        (["注文した商品がまだ届いていません"], "ja"),
        (["我的快递还没到", "My parcel has not arrived yet"], "mixed"),
    ],
)
def test_the_language_is_told(texts, language):
    assert choice.language_of(texts) == language


def test_a_real_encoder_labels_from_names(tmp_path):
    environment = os.environ | json.loads(os.environ["USER_HUB"])
    environment = {name: value for name, value in environment.items() if value is not None}

    def run(*arguments):
        command = [sys.executable, "-m", "mlclf", *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    (tmp_path / "labels.txt").write_text("sport\ncooking\npolitics\n")
    trained = run("train", "--taxonomy", tmp_path / "labels.txt", "-o", tmp_path / "model")
    if "Cannot download" in trained.stderr:
        pytest.skip(trained.stderr)
    environment["HF_HUB_OFFLINE"] = "1"
    texts = "Our team won the match", "Simmer the onions in butter", "The senate passed the bill"
    answered = run("predict", tmp_path / "model", *(f"--text={text}" for text in texts))
    found = [json.loads(line)["labels"] for line in answered.stdout.splitlines()]
    assert found == [["sport"], ["cooking"], ["politics"]], trained.stderr + answered.stderr
