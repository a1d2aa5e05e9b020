from pathlib import Path

import pytest

from rollscope import InputError
from rollscope.core.analysis.seeds.bands import Band
from rollscope.core.analysis.seeds.grouping import Rule, group_runs
from rollscope.core.runs import Parent, Run
from rollscope.core.workspace.grouping import Grouping, GroupingState


def run(name, hparams=None, **fields):
    return Run(name, name, Path("logs") / name, Path("logs"), hparams=hparams or {}, **fields)


def groups_of(runs, rule=None, **options):
    return {group.name: list(group.run_ids) for group in group_runs(runs, rule or Rule(), **options)}


@pytest.mark.parametrize(
    ("key", "first", "second"),
    [
        ("seed", 1, 2),
        ("env_kwargs.randomSeed", 1, 2),
        ("run_name", "amber", "birch"),
        ("exp_name", "a", "b"),
        ("logger.output_dir", "out/1", "out/2"),
        ("resume", "/data/1", "C:\\data\\2"),
        ("start_time", 1.5, 2.5),
        ("stamp", "2026-01-02 03:04:05", "2026-01-02_04-05-06"),
        ("env_fn", "<function make at 0x7f01>", "<function make at 0x7f02>"),
        ("device", "cuda:0", "cuda:1"),
        ("width", 64, "64.0"),
    ],
)
def test_what_only_tells_repetitions_apart_does_not_split_a_group(key, first, second):
    assert len(groups_of([run("a", {"lr": 1, key: first}), run("b", {"lr": 1, key: second})])) == 1


@pytest.mark.parametrize(
    "key", ["lr", "env_name", "model_name", "optimizer.name", "seed_steps", "time_limit", "total_timesteps", "update"]
)
def test_a_setting_splits_runs_that_are_named_as_seeds(key):
    runs = [run("exp_s0", {"gamma": 1, key: 1}), run("exp_s1", {"gamma": 1, key: 2})]
    assert groups_of(runs) == {f"exp {key}=1": ["exp_s0"], f"exp {key}=2": ["exp_s1"]}


def test_a_path_inside_a_key_does_not_split_a_group():
    runs = [run(name, {"lr": 1, f"log.<File name='/data/{name}/progress.txt'>.mode": "w"}) for name in "ab"]
    assert len(groups_of(runs)) == 1


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["ppo_seed1", "ppo_seed22", "dqn-Seed=3"], ["dqn", "ppo"]),
        (["ppo/s0", "ppo/s10", "sac/7", "sac/42"], ["ppo", "sac"]),
        (["seed0/ppo", "seed1/ppo"], ["ppo"]),
        (["seed0", "seed1"], ["logs"]),
        (["logs/all/ppo_s0", "logs/all/ppo2_s0", "logs/also/ppo_s0"], ["all/ppo", "all/ppo2", "also/ppo"]),
        (["PPO_1", "PPO_2", "run3", "run9"], ["logs", "PPO"]),
        (["Pong-v5__ppo__1__1798218097", "Pong-v5__ppo__7__1798218194"], ["Pong-v5__ppo"]),
        (["sac_2026-01-02_03-04-05", "sac_20260103-040506"], ["sac"]),
        (["width_32", "width_64"], ["width_32", "width_64"]),
        (["lr1e-4", "lr1e-3"], ["lr1e-4", "lr1e-3"]),
        (["layers_1_s0", "layers_2_s0", "steps100"], ["layers_1", "layers_2", "steps100"]),
        (["Pong-v4", "Pong-v5"], ["Pong-v4", "Pong-v5"]),
    ],
)
def test_runs_without_a_config_group_by_name_less_the_seed(names, expected):
    assert list(groups_of([run(name) for name in names])) == expected


def test_a_config_that_names_only_the_environment_is_none():
    runs = [run(f"{algo}-{env}", {"env_id": env}) for algo in ("dqn", "ppo") for env in ("Pong-v5", "Qbert-v5")]
    assert len(groups_of(runs)) == 4
    assert groups_of(runs, across_environments=True) == {
        "dqn": ["dqn-Pong-v5", "dqn-Qbert-v5"],
        "ppo": ["ppo-Pong-v5", "ppo-Qbert-v5"],
    }


def test_groups_of_unrelated_names_are_called_by_what_differs():
    runs = [run(name, {"lr": lr, "gamma": 0.9}) for name, lr in zip("abcd", [0.1, 0.1, 0.2, 0.2], strict=True)]
    assert groups_of(runs) == {"lr=0.1": ["a", "b"], "lr=0.2": ["c", "d"]}


def test_a_fork_is_no_further_seed():
    runs = [run("a_s0", {"lr": 1}), run("a_s1", {"lr": 1}), run("again", {"lr": 1}, parent=Parent("a_s0", 500))]
    assert groups_of(runs) == {"a": ["a_s0", "a_s1"], "again": ["again"]}


def test_by_hparams_or_by_a_pattern():
    runs = [run("ppo-1", {"lr": 1, "n": 1}), run("ppo-2", {"lr": 2, "n": 1}), run("other")]
    assert groups_of(runs, Rule(("n",))) == {"n=1": ["ppo-1", "ppo-2"], "n=unset": ["other"]}
    assert groups_of(runs, Rule(pattern=r"(\w+)-")) == {"other": ["other"], "ppo": ["ppo-1", "ppo-2"]}
    with pytest.raises(InputError, match="not a regular expression"):
        Rule(pattern="(")
    with pytest.raises(InputError, match="takes too long on ppo_lr"):
        groups_of([run("ppo_lr" * 20 + "!")], Rule(pattern=r"^(\w|\w\w)+$"))


def test_a_growing_sweep_switches_grouping_on_and_keeps_its_colours():
    grouping, runs = Grouping(), [run(f"{name}_s{seed}") for name in "ba" for seed in (1, 0)]
    grouping.change(groups=group_runs(runs[:3], Rule())[1:])
    assert not grouping.on
    grouping.change(groups=group_runs(runs, Rule()))
    assert grouping.on
    assert grouping.number_of == {"b_s0": 0, "b_s1": 0, "a_s0": 1, "a_s1": 1}
    relaunched = Grouping()
    relaunched.restore(grouping.state())
    assert relaunched.state() == grouping.state()
    for read_so_far in runs[2:], runs:
        relaunched.change(groups=group_runs(read_so_far, Rule()))
    assert relaunched.number_of == grouping.number_of
    grouping.change(groups=group_runs([*runs, run("stray"), run("unrelated")], Rule()))
    assert not grouping.on
    grouping.change(wanted=True)
    assert grouping.on


def test_the_bootstrap_is_restored_only_where_it_was_chosen():
    grouping = Grouping()
    grouping.restore(GroupingState(band=Band.BOOTSTRAP))
    assert grouping.band is Band.INTERVAL
    grouping.change(band=Band.BOOTSTRAP)
    relaunched = Grouping()
    relaunched.restore(grouping.state())
    assert relaunched.band is Band.BOOTSTRAP
