import tracemalloc

import numpy as np
import pytest

from rollscope.core.index_search.datasets.tiles import split_tiles
from rollscope.core.index_search.expressions.notation import parse, plain_names
from rollscope.core.index_search.expressions.tree import evaluate_on
from rollscope.core.index_search.scoring import auc, full_pass
from rollscope.core.index_search.scoring.auc import Tally, sign_free_aucs
from rollscope.core.index_search.scoring.full_pass import assess
from rollscope.core.index_search.scoring.roc import Separation
from rollscope.core.index_search.scoring.scorer import Scorer
from support.band_sets import small_tiles, stored


def tree(text):
    return parse(text, plain_names(4))


def auc_by_pairs(values, is_target):
    values = np.where(np.isfinite(values), values, np.nan)
    targets, others = values[is_target][:, None], values[~is_target]
    return 0.5 + ((targets > others).mean() - (targets < others).mean()) / 2


def pooled(tiles, numbers, text):
    values = np.concatenate([evaluate_on(tree(text), tiles[number][1]).ravel() for number in numbers])
    return values, np.concatenate([tiles[number][2].ravel() for number in numbers])


def test_both_aucs_agree_with_counting_pairs():
    generator = np.random.default_rng(0)
    is_target = generator.random(600) < 0.3
    smooth = generator.normal(is_target, 1)
    holed = np.where(
        generator.random(600) < 0.1 + 0.3 * is_target, generator.choice([np.nan, np.inf, -np.inf], 600), smooth
    )
    rows = np.array(
        [smooth, -smooth, holed, -holed, smooth.round(), np.copysign(0, smooth), smooth * np.nan], np.float32
    )
    expected = np.array([auc_by_pairs(row, is_target) for row in rows])
    for row, wanted in zip(rows, expected, strict=True):
        tally = Tally()
        for part in np.split(np.arange(600), 3):
            tally.add(row[part].astype(float), is_target[part])
        assert tally.auc() == pytest.approx(wanted, abs=1e-12)
    errors = abs(sign_free_aucs(rows, is_target) - np.maximum(expected, 1 - expected))
    assert errors[:2].max() < 1e-5
    assert errors[2:4].max() < 0.005
    assert errors[4:].max() < 0.03  # ties count half only on average


def test_a_full_tally_merges_values_without_bias(monkeypatch):
    generator = np.random.default_rng(0)
    is_target = generator.random(60_000) < 0.1
    values = np.maximum(generator.normal(is_target, 1), -0.5) + np.linspace(0, 1, 60_000).round(1)
    exact, merged = Tally(), Tally()
    exact.add(values, is_target)
    monkeypatch.setattr(auc, "MOST_LEVELS", 512)
    for part in np.split(np.arange(60_000), 100):
        merged.add(values[part], is_target[part])
    assert merged.levels().shape[1] <= 3 * 512
    assert merged.auc() == pytest.approx(exact.auc(), abs=5e-4)


def test_scores_come_from_their_own_tiles(monkeypatch):
    monkeypatch.setattr(full_pass, "BLOCK_PIXELS", 100)
    dataset = stored(tiles := small_tiles())
    split = split_tiles(dataset, 3)
    assert (split.searched, split.set_aside) == ([0, 2, 3, 5], [1, 4])
    found = assess(dataset, split, tree("c1 - c3"))
    values, is_target = pooled(tiles, split.searched, "c1 - c3")
    assert found.result().auc == pytest.approx(1 - auc_by_pairs(values, is_target))
    assert found.result().auc_set_aside == pytest.approx(1 - auc_by_pairs(*pooled(tiles, [1, 4], "c1 - c3")))

    roc = Separation.of(found).searched
    f1s = [2 * (is_target & (values <= each)).sum() / ((values <= each).sum() + is_target.sum()) for each in values]
    threshold = roc.thresholds[roc.best_place()]
    rates = roc.rates_at(threshold)
    expected = max(f1s), is_target[values <= threshold].mean(), (values <= threshold)[is_target].mean()
    assert (rates.f1, rates.precision, rates.recall) == pytest.approx(expected)
    assert np.trapezoid(*roc.curve()[::-1]) == pytest.approx(found.result().auc, abs=2e-3)


def test_too_few_tiles_with_a_target_are_all_searched():
    first, (name, image, mask) = small_tiles(2)
    split = split_tiles(stored([first, (name, image, mask * 0)]), 3)
    assert (split.searched, split.set_aside) == ([0, 1], [])
    assert "Too few tiles" in split.note


def mean_f1(values, mask):
    f1s = []
    for threshold in np.arange(-1, 1, 0.1):
        hits = ((values > threshold) & mask).sum()
        precision, recall = hits / ((values > threshold).sum() + 1e-4), hits / (mask.sum() + 1e-4)
        f1s.append(2 * precision * recall / (precision + recall + 1e-4))
    return np.mean(f1s)


def final_reward(values, mask):
    z = (values - values.mean(axis=1, keepdims=True)) / (values.std(axis=1, keepdims=True) + 1e-7)
    unit = (z.clip(-3, 3) + 3) / 6
    return min(mean_f1(unit, mask), mean_f1(1 - unit, mask))


@pytest.mark.parametrize(("measure", "reward"), [("indexrl-search", mean_f1), ("indexrl-final", final_reward)])
def test_the_rewards_of_indexrl(monkeypatch, measure, reward):
    monkeypatch.setattr(full_pass, "BLOCK_PIXELS", 100)
    dataset = stored(tiles := small_tiles(2))
    index, split = tree("(c3 - c1) / (c3 + c1)"), split_tiles(dataset, 0)
    rewards = [reward(evaluate_on(index, image.astype(float) + 1e-5), mask) for _, image, mask in tiles]
    assert assess(dataset, split, index, measure).result().score == pytest.approx(np.mean(rewards))
    assert assess(dataset, split, tree("c1 / (c2 - c2)"), measure).result().score == -1
    on_sample = Scorer(dataset, [0], measure, 256).scores([index, tree("c1 / (c2 - c2)"), 0])
    assert on_sample[:2] == pytest.approx([rewards[0], -1], abs=1e-3)
    assert (on_sample[2] == -1) == (measure == "indexrl-search")


def test_equivalent_forms_count_once():
    groups = [
        ["c0 + c1 * c2", "c2 * c1 + c0", "(c0 + c3) + c1 * c2 - c3", "c3 - c3 - c0 - c1 * c2"],
        ["c3 / c1", "c1 / c3", "(c3 - c1) / (c3 + c1)", "c3 sq / c1 sq"],
        ["c0", "c0 sqrt", "c0 * c1 / c1"],
        ["c0 - c1"],
        ["(c0 - c1) sq"],
        ["(c0 - c1) sqrt"],
        ["c1 / c1", "c2 - c2"],
    ]
    scorer = Scorer(stored(), [0], "auc", 256)
    assert [len(set(scorer.keys(list(map(tree, group))))) for group in groups] == [1] * len(groups)
    for _ in range(2):
        scorer.score_once([tree(text) for group in groups for text in group])
    assert scorer.scored == len(groups)


def test_equivalence_heeds_negative_bands_and_the_measure():
    signed = stored([(name, image - 0.2, mask) for name, image, mask in small_tiles()])
    for scorer in Scorer(signed, [0], "auc", 256), Scorer(stored(), [0], "indexrl-search", 256):
        assert len(set(scorer.keys([tree("c0"), tree("c0 sq"), tree("c0 * c1 / c1")]))) == 2


def test_memory_does_not_grow_with_the_dataset(monkeypatch):
    monkeypatch.setattr(auc, "MOST_LEVELS", 1024)
    peaks = []
    for count in 6, 30:
        dataset = stored(small_tiles(count, size=48))
        split = split_tiles(dataset, 3)
        tracemalloc.start()
        Scorer(dataset, split.searched, "auc", 2048)
        assess(dataset, split, tree("c3 / c1"))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]
