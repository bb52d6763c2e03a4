"""Labels that are not judged, taxonomies, updates, and columns beside the text."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np

import mlclf
from experiments.harness import RUNS, Ledger, Splits, load, markdown, spread
from mlclf.cli.options import parse_assignments
from mlclf.data import Dataset
from mlclf.data.row_text import RowText
from mlclf.data.taxonomy import Taxonomy

Settings = dict[str, Any]
Figures = dict[str, float]

TEST_ROWS = 3000
NEW_LABELS = 3  # at once, since the F1 of a single label is mostly noise
SUBJECTS = "历史", "地理", "政治", "生物"
SENTIMENTS = {  # as GoEmotions groups them (Demszky et al. 2020)
    "positive": "admiration amusement approval caring desire excitement gratitude joy love "
    "optimism pride relief",
    "negative": "anger annoyance disappointment disapproval disgust embarrassment fear grief "
    "nervousness remorse sadness",
    "ambiguous": "confusion curiosity realization surprise",
}


def half_judged(splits: Splits, rows: int, seed: int, settings: Settings) -> Figures:
    """The same number of judgements, spread over all the rows or gathered in half of them."""
    data, random = splits.shrunk(rows, seed).train, np.random.default_rng(seed)
    classes = np.array(data.classes)
    hidden = [tuple(classes[random.random(len(classes)) < 0.5].tolist()) for _ in data.texts]
    shown = [tuple(set(own) - set(gone)) for own, gone in zip(data.labels, hidden, strict=True)]
    variants = {
        "half the rows": data.take(range(rows // 2)),
        "half the cells": Dataset(data.texts, shown, unjudged=hidden),
    }
    return {name: f1(fit(own, seed, settings), splits.test) for name, own in variants.items()}


def taxonomy(splits: Splits, rows: int, seed: int, settings: Settings) -> Figures:
    """Both models learn and are judged on the same labels, parents included."""
    tree = taxonomy_of(splits.train)
    train, test = (
        with_parents(own, tree) for own in (splits.shrunk(rows, seed).train, splits.test)
    )
    train = train.take(row for row, own in enumerate(train.labels) if not breaks(own, tree))
    known = Taxonomy(
        train.classes,
        parents={name: tree.parents[name] for name in train.classes if name in tree.parents},
        groups={name: tree.groups[name] for name in train.classes if name in tree.groups},
    )
    # A taxonomy that names no other labels leaves the members and thresholds as they would be.
    ruled, figures = fit(train, seed, settings | {"taxonomy": known}), dict[str, float]()
    flat = mlclf.TextClassifier().adopt(replace(ruled.model_, taxonomy=Taxonomy(known.names)))
    for name, model in ("flat", flat), ("taxonomy", ruled):
        broken = sum(breaks(own, tree) for own in model.predict(test))
        figures |= {name: f1(model, test), f"{name}: % broken": 100 * broken / len(test)}
    return figures


def new_topics(splits: Splits, rows: int, seed: int, settings: Settings) -> Figures:
    """No old row has a new label. The update has every row that does, and a fifth of the others."""
    data = splits.shrunk(rows, seed).train
    new = new_labels(data, seed)
    later = [bool(new & {*own}) or row % 5 == 0 for row, own in enumerate(data.labels)]
    old_rows, new_rows = (data.take(np.flatnonzero(np.equal(later, own))) for own in (False, True))
    before = fit(old_rows, seed, settings)
    return by_age(mlclf.update(before, new_rows), fit(data, seed, settings), new, splits.test)


def new_questions(splits: Splits, rows: int, seed: int, settings: Settings) -> Figures:
    """Nobody asked about the new labels in the old rows. The update is the last third of all."""
    data, split = splits.shrunk(rows, seed).train, 2 * rows // 3
    new = new_labels(data, seed)
    silent = [tuple(name for name in own if name not in new) for own in data.labels[:split]]
    old_rows, new_rows = Dataset(data.texts[:split], silent), data.take(range(split, rows))
    before = fit(old_rows, seed, settings)
    retrained = mlclf.update(before, Dataset.concatenate([old_rows, new_rows]))
    return by_age(mlclf.update(before, new_rows), retrained, new, splits.test)


def columns(splits: Splits, rows: int, seed: int, settings: Settings) -> Figures:
    """A dialogue turn with the domain of the turn before, or a story with its title apart."""
    is_dialogue = any("+" in name for name in splits.train.classes)
    marked = with_last_domain if is_dialogue else with_title
    told = Splits(marked(splits.train), None, marked(splits.test))
    return {
        name: f1(fit(own.shrunk(rows, seed).train, seed, settings), own.test)
        for name, own in (("text alone", splits), ("with the column", told))
    }


def fit(data: Dataset, seed: int, settings: Settings) -> mlclf.TextClassifier:
    return mlclf.make_classifier(seed=seed, **settings).fit(data)


def f1(model: mlclf.TextClassifier, test: Dataset, counts: Callable[[str], bool] = bool) -> float:
    """Micro-F1 in percent, over the labels that count."""
    hits = total = 0
    for pair in zip(test.labels, model.answer(test).labels, strict=True):
        true, given = ({name for name in own if counts(name)} for own in pair)
        hits, total = hits + len(true & given), total + len(true) + len(given)
    return 200 * hits / total


def by_age(
    updated: mlclf.TextClassifier, retrained: mlclf.TextClassifier, new: set[str], test: Dataset
) -> Figures:
    ages = {"old": lambda name: name not in new, "new": new.__contains__}
    return {
        f"{age} labels, {name}": f1(model, test, counts)
        for age, counts in ages.items()
        for name, model in (("retrained", retrained), ("updated", updated))
    }


def new_labels(data: Dataset, seed: int) -> set[str]:
    """A few of the common labels, other than the three commonest."""
    common = Counter(name for own in data.labels for name in own).most_common(15)[3:]
    drawn = np.random.default_rng(seed).choice(len(common), NEW_LABELS, replace=False)
    return {common[index][0] for index in drawn}


def taxonomy_of(data: Dataset) -> Taxonomy:
    """What a data set's names, its paper or its training rows say of its labels."""
    names, groups = data.classes, {}
    if SUBJECTS[0] in names:
        parents, groups = constant_companions(data), dict.fromkeys(SUBJECTS, "subject")
    elif "neutral" in names:
        parents = {name: parent for parent, own in SENTIMENTS.items() for name in own.split()}
    else:  # "group-type", or "intent+domain+slot"
        parents = {name: name.rpartition("+" if "+" in name else "-")[0] for name in names}
    return Taxonomy(sorted({*names, *parents.values()}), parents=parents, groups=groups)


def constant_companions(data: Dataset) -> dict[str, str]:
    """Each label's parent: the rarest topic or subject that all its rows have."""
    counts, beside = Counter(name for own in data.labels for name in own), defaultdict(list)
    broad = {name for own in data.labels for name in own[:2]}
    for own in data.labels:
        for name in own:
            beside[name].append({other for other in broad & {*own} if counts[other] > counts[name]})
    always = {name: set.intersection(*rows) for name, rows in beside.items()}
    return {name: min(sorted(own), key=counts.__getitem__) for name, own in always.items() if own}


def with_parents(data: Dataset, tree: Taxonomy) -> Dataset:
    labels = [{*own, *(up for name in own for up in tree.ancestors(name))} for own in data.labels]
    return Dataset(data.texts, [tuple(sorted(own)) for own in labels])


def breaks(labels: Sequence[str], tree: Taxonomy) -> bool:
    groups = [tree.groups[name] for name in labels if name in tree.groups]
    orphans = [name for name in labels if tree.parents.get(name, name) not in labels]
    return bool(orphans) or len(set(groups)) < len(groups)


def with_last_domain(data: Dataset) -> Dataset:
    """The rows are in the order of their dialogues."""
    domains = ["|".join(sorted({name.split("+")[1] for name in own})) for own in data.labels]
    return Dataset(data.texts, data.labels, features={"last domain": ["", *domains[:-1]]})


def with_title(data: Dataset) -> Dataset:
    return replace(data, texts=[RowText.joining(t.partition("\n")[::2], {}) for t in data.texts])


COMMON = "duee_events", "crosswoz_user_acts", "goemotions", "cail2019_divorce"
STUDIES: dict[str, tuple[Callable[..., Figures], Iterable[str]]] = {
    "unjudged": (half_judged, COMMON),
    "taxonomy": (taxonomy, (*COMMON[:3], "baidu_exam_all")),
    "new-topics": (new_topics, COMMON),
    "new-questions": (new_questions, COMMON),
    "columns": (columns, ("crosswoz_user_acts", "reuters21578")),
}


@cache
def splits_of(name: str, validate: bool) -> Splits:
    """To validate is to test on a quarter of the training file, which is then not trained on."""
    train, _, test = load(name)
    if validate:
        held = np.arange(len(train)) // 10 % 4 == 0  # in runs, so that dialogues stay in order
        train, test = train.take(np.flatnonzero(~held)), train.take(np.flatnonzero(held))
    return Splits(train, None, test.take(range(min(len(test), TEST_ROWS))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help=f"any of {', '.join(STUDIES)}; else all")
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--set", action="append", metavar="KEY=VALUE")
    parser.add_argument("--validate", action="store_true", help="leave the test files alone")
    arguments = parser.parse_args()
    if unknown := set(arguments.studies) - STUDIES.keys():
        parser.error(f"unknown studies: {sorted(unknown)}")
    settings, ledger = parse_assignments(arguments.set), Ledger(RUNS / "labels.jsonl")
    for title in arguments.studies or STUDIES:
        study, names = STUDIES[title]
        runs: dict[str, list[Figures]] = defaultdict(list)
        for name, seed in product(names, range(arguments.seeds)):
            key = title, name, arguments.rows, seed, str(settings), arguments.validate
            splits = splits_of(name, arguments.validate)
            runs[name].append(ledger.get(key, study, splits, arguments.rows, seed, settings))
        header = list(runs[name][0])
        rows = [[n, *(spread([run[c] for run in own]) for c in header)] for n, own in runs.items()]
        means = [f"{np.mean([r[c] for own in runs.values() for r in own]):.1f}" for c in header]
        print(markdown([title, *header], [*rows, ["mean", *means]]))


if __name__ == "__main__":
    main()
