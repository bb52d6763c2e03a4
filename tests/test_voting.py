import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mutual_info_score
from sklearn.pipeline import make_pipeline

from mlclf import BootstrapVoting, InputError
from mlclf.selection.criteria import SCORERS


@pytest.fixture(scope="module")
def problem():
    """Columns 0 to 2 give away one label each; the others are noise."""
    random = np.random.default_rng(0)
    y = random.random((300, 3)) < [0.5, 0.2, 0.05]
    x = random.random((300, 60)) < 0.2
    x[:, :3] = y
    return sparse.csr_matrix(x * 2.5), y


@pytest.mark.parametrize("scorer", SCORERS)
def test_votes_go_to_the_telling_columns(problem, scorer):
    voting = BootstrapVoting(keep=3, scorer=scorer, votes=1).fit(*problem)
    assert voting.get_support(indices=True).tolist() == [0, 1, 2]
    assert voting.weights_[:3] == pytest.approx([1 / 3] * 3)
    assert voting.label_weights_.toarray().argmax(axis=1).tolist() == [0, 1, 2]


def test_scores_equal_the_textbook_statistics():
    x, y = np.array([1, 1, 1, 0, 0, 1, 0, 0]), np.array([1, 1, 1, 1, 0, 0, 0, 0])
    arguments = sparse.csr_array(np.float32(x[:, None])), sparse.csr_array([y]), np.ones(8, int)
    chi2 = stats.chi2_contingency([[3, 1], [1, 3]], correction=False).statistic
    assert 8 * SCORERS["chi2"](*arguments)[0, 0] == pytest.approx(chi2)
    assert SCORERS["information_gain"](*arguments)[0, 0] == pytest.approx(mutual_info_score(x, y))


@pytest.mark.parametrize(("keep", "columns"), [(1, 60), (1.0, 60), (0.1, 6), (7, 7), (999, 60)])
def test_keep_is_a_count_or_a_share(problem, keep, columns):
    assert BootstrapVoting(keep).fit_transform(*problem).shape == (300, columns)


def test_it_works_in_a_pipeline_and_repeats(problem):
    x, y = problem
    names = np.where(y[:, 0], "yes", "no")
    pipeline = make_pipeline(BootstrapVoting(keep=5), LogisticRegression()).fit(x, names)
    assert pipeline.score(x, names) == 1
    assert (clone(pipeline).fit(x, names)[0].ranking_ == pipeline[0].ranking_).all()


@pytest.mark.parametrize("settings", [{"keep": 0}, {"scorer": "chi"}, {"resamples": 0}])
def test_bad_settings_are_named(problem, settings):
    with pytest.raises(InputError, match=repr(*settings.values())):
        BootstrapVoting(**settings).fit(*problem)
