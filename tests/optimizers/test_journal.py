import shutil
from pathlib import Path

import pytest

from optimizers import (
    Choice,
    Integer,
    JournalError,
    JournalMismatchError,
    NoResultError,
    Real,
    Search,
    minimize,
)

SPACE = {"rate": Real(1e-3, 1, log=True), "depth": Integer(1, 4), "unit": Choice(["a", "b"])}


@pytest.fixture
def journal(tmp_path):
    """A complete, a failed and a running trial, in format 1. Never write this file anew."""
    return Path(shutil.copy(Path(__file__).with_name("format_1.jsonl"), tmp_path))


def resume(journal, space=SPACE, fingerprint="v1", budget=4):
    return minimize(
        lambda p: p["rate"] + 1, space, budget=budget, journal=journal, fingerprint=fingerprint
    )


def test_format_1_opens_and_only_grows(journal):
    before = journal.read_bytes()
    result = resume(journal)
    assert [t.state for t in result.trials] == ["complete", "failed", "complete", "complete"]
    assert (result.x, result.fun) == ({"rate": 0.01, "depth": 2, "unit": "b"}, 0.5)
    assert (result.best_trial.data, result.best_trial.scores) == ({"epochs": 2}, [0.75, 0.5])
    assert result.trials[2].params["rate"] == 0.25
    assert journal.read_bytes().startswith(before)


def test_the_order_of_the_parameters_does_not_matter(journal, tmp_path):
    twin = shutil.copy(journal, tmp_path / "twin")
    results = resume(journal, budget=9), resume(twin, dict(reversed(SPACE.items())), budget=9)
    assert [t.params for t in results[0].trials] == [t.params for t in results[1].trials]
    assert sorted(tmp_path.iterdir()) == [journal, twin], "a lock file was left behind"


@pytest.mark.parametrize("change", [{"objectives": 2}, {"rungs": [1, 3]}])
def test_another_kind_of_search_is_refused(journal, change):
    with pytest.raises(JournalMismatchError, match=next(iter(change))):
        Search(SPACE, journal=journal, fingerprint="v1", **change)


def test_a_torn_last_line_loses_no_trial(journal):
    journal.write_bytes(journal.read_bytes() + b'{"number": 2, "sta')
    assert resume(journal).trials[2].params["rate"] == 0.25
    assert resume(journal, budget=5).nfev == 5


@pytest.mark.parametrize(
    ("change", "word"),
    [({"fingerprint": "v2"}, "fingerprint"), ({"space": {"rate": Real(0, 1)}}, "space")],
)
def test_another_search_is_refused(journal, change, word):
    before = journal.read_bytes()
    with pytest.raises(JournalMismatchError, match=word):
        resume(journal, **change)
    assert journal.read_bytes() == before


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: "my notes", "not a search journal"),
        (lambda text: text.replace('journal": 1', 'journal": 2'), "newer format"),
        (lambda text: text.replace('"codes"', "codes", 1), "damaged at line 2"),
    ],
)
def test_an_unreadable_file_is_left_alone(journal, spoil, message):
    text = spoil(journal.read_text())
    journal.write_text(text)
    with pytest.raises(JournalError, match=message):
        resume(journal)
    assert journal.read_text() == text


def test_two_searches_cannot_share_a_journal(journal):
    with Search(SPACE, journal=journal, fingerprint="v1"), pytest.raises(JournalError, match="use"):
        resume(journal)


def test_a_search_that_failed_everywhere_runs_again_once_mended(tmp_path):
    with pytest.raises(NoResultError):
        minimize(lambda p: 1 / 0, SPACE, budget=4, journal=tmp_path / "j", fingerprint="v1")
    result = resume(tmp_path / "j")
    assert (result.nfev, result.failures) == (4, 0)
