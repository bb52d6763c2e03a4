"""Downloads are tested against a loopback server only; the owners' hosts are never contacted."""

import gzip
import io
import json
import os
import tarfile
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from experiments import download

NATIVE = Path(os.environ.get("MLCLF_DATA", "data"), "native").resolve()
PUBLISHED = dict(download.SOURCES)

# Per data set: a file in its owners' layout, the label names, and the rows that it holds.
TINY = {
    "thucnews_titles": (
        '"小城"球队夺冠\t1\n央行宣布降息, 市场回暖\t0\n',
        "finance\nsports",
        [('"小城"球队夺冠', ["sports"]), ("央行宣布降息, 市场回暖", ["finance"])],
    ),
    "duee_events": (
        'label,content\n交易-出售/收购|组织-裁员,"工厂被收购,随后裁员"\n组织-裁员,门店裁员\n',
        "",
        [("工厂被收购,随后裁员", ["交易-出售/收购", "组织-裁员"]), ("门店裁员", ["组织-裁员"])],
    ),
    "goemotions": (
        "What a lovely surprise!\t0,2\tab1\nIt is Tuesday.\t1\tab2\n",
        "joy\nneutral\nsurprise",
        [("What a lovely surprise!", ["joy", "surprise"]), ("It is Tuesday.", ["neutral"])],
    ),
    "cooking_stackexchange": (
        "__label__bread __label__yeast Why is my loaf flat?\n__label__rice Rinse it, or not?\n",
        "",
        [("Why is my loaf flat?", ["bread", "yeast"]), ("Rinse it, or not?", ["rice"])],
    ),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.server.files.get(self.path)
        if body is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(body) + self.server.bytes_withheld))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    """Stand in for every owner's host, with the tiny files."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLCLF_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(download, "SOURCES", {})
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.bytes_withheld = {}, 0
        for name, (content, label_names, rows) in TINY.items():
            publish(server, name, content.encode(), label_names.encode(), len(rows))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def publish(server, name, content, label_names, rows):
    """Serve `content` as each of a data set's files. A file's splits share its rows equally."""
    source = PUBLISHED[name]
    files = dict.fromkeys(source.files, content)
    if source.archive:
        files = {source.archive: tarball(files)}
    if source.label_names:
        files[source.label_names] = label_names
    server.files |= {f"/{name}/{file}": body for file, body in files.items()}
    download.SOURCES[name] = replace(
        source,
        url=f"http://127.0.0.1:{server.server_port}/{name}",
        files={file: dict.fromkeys(part, rows // len(part)) for file, part in source.files.items()},
    )


def tarball(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def saved(name, split, root="data"):
    with gzip.open(Path(root, name, f"{split}.jsonl.gz")) as file:
        return [(row["text"], sorted(row["labels"])) for row in map(json.loads, file)]


def listing(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def test_every_data_set_is_converted_and_credited():
    assert download.main([]) == 0
    assert listing("data") == sorted(PUBLISHED)
    for name, source in PUBLISHED.items():
        for splits in source.files.values():
            assert [row for split in splits for row in saved(name, split)] == TINY[name][2]
        expected = ["README.md", *(f"{split}.jsonl.gz" for split in source.splits)]
        assert listing(Path("data", name)) == sorted(expected)
        readme = Path("data", name, "README.md").read_text(encoding="utf-8")
        assert source.credit in readme
        assert source.licence in readme


def test_a_named_set_goes_to_the_data_folder_and_is_fetched_once(server, monkeypatch, capsys):
    monkeypatch.setenv("MLCLF_DATA", "my/sets")
    assert download.main(["duee_events"]) == 0
    server.files.clear()
    assert download.main(["duee_events"]) == 0
    assert listing("my/sets") == ["duee_events"]
    assert "already there" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("/duee_events/test.csv", None, "/duee_events/test.csv: HTTP Error 404"),
        ("/duee_events/test.csv", b"label,content\na,b\nc,d\ne,f\n", "has 3 rows, not 2"),
        ("/duee_events/test.csv", b"<html>Please sign in</html>", "test.csv"),
        ("/cooking_stackexchange/cooking.stackexchange.tar.gz", b"<html>", "tar.gz"),
    ],
)
def test_a_bad_file_leaves_nothing_behind_and_stops_no_other_set(
    server, capsys, path, body, message
):
    server.files[path] = body
    assert download.main([path.split("/")[1], "goemotions"]) == 2
    assert message in capsys.readouterr().err
    assert listing("data") == ["goemotions"]


def test_a_transfer_that_is_cut_short_is_refused(server, capsys):
    server.bytes_withheld = 5
    assert download.main(["duee_events"]) == 2
    assert "Could not download" in capsys.readouterr().err
    assert listing("data") == []


def test_a_folder_with_other_files_is_left_alone(capsys):
    folder = Path("data/goemotions")
    folder.mkdir(parents=True)
    (folder / "notes.txt").touch()
    assert download.main(["goemotions"]) == 2
    assert "Move it" in capsys.readouterr().err
    assert listing(folder) == ["notes.txt"]


def test_an_unknown_name_gets_a_hint(capsys):
    assert download.main(["goemotion"]) == 2
    assert "Did you mean 'goemotions'?" in capsys.readouterr().err


@pytest.mark.skipif(not NATIVE.is_dir(), reason="MLCLF_DATA has no native samples")
@pytest.mark.parametrize(
    ("name", "split", "file", "names_file"),
    [
        ("thucnews_titles", "dev", "thucnews_dev.txt", "class.txt"),
        ("duee_events", "test", "duee_test.csv", None),
        ("goemotions", "dev", "goemotions_dev.tsv", "goemotions_labels.txt"),
        ("cooking_stackexchange", "train", "cooking.stackexchange.txt", None),
    ],
)
def test_the_owners_own_files_give_the_known_rows(server, name, split, file, names_file):
    label_names = (NATIVE / names_file).read_bytes() if names_file else b""
    publish(server, name, (NATIVE / file).read_bytes(), label_names, rows=200)
    assert download.main([name]) == 0
    rows = saved(name, split)
    assert len(rows) >= 100
    known = saved(name, split, root=NATIVE.parent)[: len(rows)]
    for (text, labels), (known_text, known_labels) in zip(rows, known, strict=True):
        # The known rows may keep the quoting and outer spaces of the file that they came from.
        assert text.replace('"', "").strip() == known_text.replace('"', "").strip()
        assert labels == known_labels
