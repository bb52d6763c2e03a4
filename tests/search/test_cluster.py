from experiments.bench_trials import on_a_cluster


def test_a_search_on_two_workers_loses_no_trial_when_one_is_killed():
    assert on_a_cluster(trials=6).finished == 6
