import random
from itertools import pairwise
from pathlib import Path

import pytest

from rollscope.core.analysis.seeds.short_names import short_group_names, short_run_names
from rollscope.core.runs import Run
from rollscope.core.runs.tags import natural_key


def shortened(names, *configs):
    configs = configs or [{}] * len(names)
    root = Path("/logs")
    return short_run_names([Run(n, n, root / n, root, hparams=it) for n, it in zip(names, configs, strict=True)])


@pytest.mark.parametrize(
    "short_by_whole",
    [
        {"ppo/seed1": "ppo/seed1", "ppo/seed2": "ppo/seed2"},
        {"the_only_run_of_this_project_seed1": "the_only_run_of_this_project_seed1"},
        {"Factory-v0_ppo_20250102-071055": "Factory-v0_ppo", "lr=1e-3 from 4k": "lr=1e-3 from 4k"},
        {"ablation_humanoid_width_64_lr_1e-3": "width_64", "ablation_humanoid_width_128_lr_1e-3": "width_128"},
        {
            "logs/humanoid_baseline_large": "humanoid_baseline_large",
            "logs/humanoid_baseline_large_v2": "humanoid_baseline_large_v2",
        },
        {"humanoid_walk/ppo/seed1/tb": "ppo/seed1", "humanoid_walk/sac/seed2/tb": "sac/seed2"},
        {"Ant-v4__ppo_atari_lstm_run": "Ant-v4", "Ant-v5__ppo_atari_lstm_run": "Ant-v5"},
        {"humanoid_walking_baseline_a": "a", "humanoid_walking_baseline_b": "b", "lr=1e-3 from 4k": "lr=1e-3 from 4k"},
        {
            "humanoid_walk/2025-01-02_10-00-00": "2025-01-02_10-00-00",
            "humanoid_walk/2025-01-03_11-00-00": "2025-01-03_11-00-00",
        },
    ],
)
def test_only_what_differs_is_left(short_by_whole):
    assert shortened(list(short_by_whole)) == list(short_by_whole.values())


def test_settings_stand_in_for_the_time_of_launch():
    runs = {
        "baseline": {},
        "CartPole-v1__dqn__1__1700000001": {"seed": 1, "learning_rate": 0.00025},
        "Hopper-v4__sac_continuous_action__1__1700000002": {"seed": 1, "learning_rate": 0.0003},
        "Hopper-v4__sac_continuous_action__1__1700000003": {"seed": 1, "learning_rate": 0.001},
        "Hopper-v4__sac_continuous_action__2__1700000004": {"seed": 2, "learning_rate": 0.001},
    }
    expected = [
        "baseline",
        "CartPole dqn s1",
        "Hopper sac lr=3e-4 s1",
        "Hopper sac lr=1e-3 s1",
        "Hopper sac lr=1e-3 s2",
    ]
    assert shortened(list(runs), *runs.values()) == expected


def test_any_names_stay_distinct():
    chance = random.Random(0)
    words = ["ppo", "Hopper-v4", "s1", "1", "1700000001", "1700000002", "lr=0.1", "lr=1e-1", "é", "a_very_long_word"]
    for _ in range(300):
        parts = (
            [chance.choice(words) + chance.choice(["_", "__", "/", " ", "-", ""]) for _ in range(4)] for _ in range(6)
        )
        names = sorted({"".join(each) for each in parts})
        for short in shortened(names), short_group_names(names):
            assert len(set(filter(None, short))) == len(names), names


@pytest.mark.parametrize(
    "ordered",
    [
        ["lr=5e-05", "lr=0.0003", "lr=1e-3", "lr=0.01", "lr=2"],
        ["c=-10", "c=-0.5", "c=1.25", "c=1.5"],
        ["net.0.2.weight", "net.0.10.weight"],
        ["v1.2", "v1.10"],
        ["seed-2", "seed-10"],
    ],
)
def test_numbers_in_names_sort_as_numbers(ordered):
    assert all(natural_key(lower) < natural_key(higher) for lower, higher in pairwise(ordered))
