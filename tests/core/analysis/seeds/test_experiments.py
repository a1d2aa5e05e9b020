"""Each case gives experiments as lists of runs, and the grouping must find just those, in any order."""

import random
from dataclasses import replace
from pathlib import Path

import pytest

from rollscope.core.analysis.seeds.grouping import Rule, group_runs
from rollscope.core.runs import Checkpoint, ProvenanceFile, Run, Series

T = 1_798_218_097
DAY = 86_400


def run(name, seed=None, **hparams):
    config = {"lr": 0.1} | hparams | ({} if seed is None else {"seed": seed})
    return Run(name, name, Path("/logs") / name, Path("/logs"), hparams=config)


def bare(name):
    return Run(name, name, Path("/logs") / name, Path("/logs"))


def tracked(name, seed, folder="", **hparams):
    path = Path("/logs", folder, "wandb", f"run-20260102_03040{seed}-{name[:8]}")
    return Run(name, name, path, Path("/logs"), hparams={"lr": 0.1, "seed": seed} | hparams)


def cleanrl(experiment, seed, time, env="Pong-v5", **hparams):
    return run(f"runs/{env}__{experiment}__{seed}__{time}", seed, exp_name=experiment, env_id=env, **hparams)


def found(runs, **options):
    shuffled = random.Random(0).sample(runs, len(runs))
    groups = group_runs(shuffled, Rule(), **options)
    assert len({group.name for group in groups}) == len(groups)
    return {frozenset(group.run_ids) for group in groups}


def by_label(key, values, seeds):
    return [[run(f"job{value_number}x{seed}", seed, **{key: value}) for seed in seeds(value_number)]
            for value_number, value in enumerate(values)]  # fmt: skip


SEEDS = {"same": lambda _: (1, 2, 3), "other": lambda n: (3 * n, 3 * n + 1), "one": lambda _: (1,)}
LABELS = {
    "exp_name": ("ppo", "ppo_lstm"),
    "dataset": ("/data/expert.h5", "/data/medium.h5"),
    "dataset_path": ("data/shard_1", "data/shard_2"),
    "buffer": ("demos_2024-01-05.hdf5", "demos_2024-06-05.hdf5"),
    "demos": ("C:\\demos\\a", "C:\\demos\\b"),
    "env_kwargs.xml_file": ("ant.xml", "ant_long_legs.xml"),
    "goal_dir": ("left", "right"),
    "wandb_group": ("a", "b"),
}
CASES = {
    **{f"{key}, {how} seeds": by_label(key, LABELS[key], SEEDS[how]) for key in LABELS for how in SEEDS},
    "dated datasets": by_label("data", ["/data/2026-01-02/a.h5", "/data/2026-02-03/a.h5"], SEEDS["other"]),
    "a teacher's seed": by_label("teacher", ["/models/seed1.zip", "/models/seed2.zip"], SEEDS["same"]),
    "random search": [[run(f"trial{seed}", seed, goal_dir=seed / 7)] for seed in range(4)],
    "random search of lists": [[run(f"trial{seed}", seed, goal_dir=[seed, 1])] for seed in range(4)],
    "random search of words": [[run(f"trial{seed}", seed, act=act)] for seed, act in enumerate(["relu", "tanh"])],
    "folders": [[run(f"{folder}/seed{seed}", seed) for seed in range(3)] for folder in ("baseline", "other_reward")],
    "folders, other seeds": [[run(f"{name}/ppo_{seed}", seed) for seed in seeds] for name, seeds in
                             {"baseline": (7, 42), "other_reward": (11, 99)}.items()],
    "folders, no seeds": [[run(f"{folder}/PPO_{n}") for n in (1, 2)] for folder in ("baseline", "other_reward")],
    "folders, one seed": [[run(f"{folder}/PPO_1", 0)] for folder in ("baseline", "other_reward")],
    "numbered folders": [[run(f"reward_{n}/{seed}", seed) for seed in (1, 2, 3)] for n in (1, 2)],
    "folders of a number": [[run(f"{n}/seed{seed}", seed) for seed in (1, 2, 3)] for n in (64, 128, 100000)],
    "numbered names": [[run(f"reward_{n}_{T + 9 * n + seed}", seed) for seed in (1, 2, 3)] for n in (1, 2)],
    "seed above experiment": [[run(f"{seed}/{name}", seed) for seed in (3, 17, 42)] for name in ("ppo", "lstm")],
    "random suffixes": [[run(f"{name}_{suffix}", seed) for seed, suffix in enumerate(suffixes)] for name, suffixes in
                        {"base": ["qw", "er", "ty"], "wide": ["ui", "op", "as"]}.items()],
    "a lone seed beside three": [[cleanrl("ppo", seed, T + seed) for seed in (1, 2, 3)], [cleanrl("lstm", 1, T + 9)]],
    "in the same second": [[cleanrl("ppo", seed, T + seed // 2, start_time=T + seed // 2) for seed in range(5)]],
    "two launches": [[cleanrl("ppo", seed, T + day * DAY + seed // 2) for seed in range(3)] for day in (0, 1)],
    "seeds on two days": [[run(f"2026-01-0{2 + seed // 2}/ppo_s{seed}", seed) for seed in range(4)]],
    "without configs on two days": [[bare(f"2026-01-0{2 + seed // 2}/ppo_s{seed}") for seed in range(4)]],
    "the same seeds on two days": [[bare(f"2026-01-0{day}/ppo_s{seed}") for seed in range(3)] for day in (2, 3)],
    "job ids": [[run(f"{4711000 + seed // 2 + 1}/seed{seed}", seed, job_id=4711001 + seed // 2) for seed in range(4)]],
    "job ids in names": [[run(f"ppo_{4711001 + seed // 2}_s{seed}", seed) for seed in range(4)]],
    "short times": [[run(f"Ant_01-02-0{seed // 2}-0{seed}", seed) for seed in range(4)]],
    "minutes": [[run(f"ppo_0102_030{seed // 2}/s{seed}", seed) for seed in range(4)]],
    "job arrays": [[run(f"slurm-{job}_{seed}", seed) for seed in range(3)] for job in (4711, 4790)],
    "hosts": [[run(f"runs/Dec30_06-35-4{seed}_node{seed // 2}", seed, host=f"n{seed // 2}") for seed in range(4)]],
    "output folders": [[run(f"s{seed}", seed, out=f"/out/{seed}", save=f"out/seed{seed}") for seed in range(3)]],
    "hydra": [[run(f"multirun/2026-01-02/0{3 + seed // 3}-04-05/{seed % 3}/tb", seed) for seed in range(6)]],
    "isaac lab": [[run(f"rsl_rl/ant/2026-01-02_03-0{n}-0{seed}{name}", seed, run_name=name[1:]) for seed in (1, 2)]
                  for n, name in enumerate(["", "_rough"])],
    "tune": [[run(f"PPO_275e4_0000{seed}_{seed}_seed={seed}_2026-01-02_03-04-05", seed) for seed in range(3)]],
    "generated names": [[tracked(name, seed) for seed, name in enumerate(["amber-sky-1", "amber-sun-2", "dry-fog-3"])]],
    "generated names in folders": [[tracked(name, seed, folder) for seed, name in enumerate(names)] for folder, names in
                                   {"a": ["amber-sky-1", "dry-fog-2"], "b": ["wild-sea-3", "calm-oak-4"]}.items()],
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_experiments_are_told_apart_and_seeds_kept_together(case):
    experiments = CASES[case]
    assert found([run for runs in experiments for run in runs]) == {
        frozenset(run.id for run in runs) for runs in experiments
    }


@pytest.mark.parametrize(
    "runs",
    [
        [cleanrl("ppo", seed, T + number) for number, seed in enumerate([1, 1, 2, 3])],
        [cleanrl("ppo", seed, time) for seed, time in [(1, T), (1, T + DAY), (2, T), (3, T)]],
        [cleanrl("ppo", 1, T), cleanrl("ppo", 1, T + DAY)],
        [run("PPO_1", 0, log_dir="/logs/PPO_1"), run("PPO_2", 0, log_dir="/logs/PPO_2")],
        [tracked(name, seed) for name, seed in [("amber-sky-1", 1), ("dry-fog-2", 1), ("a-b-3", 2), ("c-d-4", 3)]],
    ],
)
@pytest.mark.parametrize("rule", [Rule(), Rule(("lr",))])
def test_a_seed_that_ran_again_is_known_as_a_rerun(runs, rule):
    (group,) = group_runs(runs, rule)
    assert group.reruns == ((runs[0].id, runs[1].id),)


def test_groups_are_named_by_what_marks_them():
    runs = [run for runs in CASES["dataset, same seeds"] for run in runs]
    assert [group.name for group in group_runs(runs, Rule())] == ["dataset=expert.h5", "dataset=medium.h5"]


def test_a_rule_that_pools_experiments_does_not_take_them_for_reruns():
    (group,) = group_runs([run for runs in CASES["folders"] for run in runs], Rule(("lr",)))
    assert (group.experiments, group.reruns) == (2, ())


@pytest.mark.parametrize("seeds", [(1,), (1, 2, 3)])
def test_across_environments_a_name_still_marks_an_experiment(seeds):
    methods = [
        [cleanrl(name, seed, T, env, data=f"/data/{env[:3]}") for env in ("Pong-v5", "Qbert-v5") for seed in seeds]
        for name in ("ppo", "ppo_lstm")
    ]
    everything = [run for runs in methods for run in runs]
    assert found(everything, across_environments=True) == {frozenset(run.id for run in runs) for runs in methods}


def test_a_port_or_a_trial_number_for_each_seed_is_bookkeeping():
    assert len(found([run(f"job{seed}", seed, master_port=29500 + seed, trial=seed) for seed in range(3)])) == 1


def test_runs_without_a_config_are_told_apart_by_their_logged_learning_rate():
    tag, rates = "train/learning_rate", [3e-4, 3e-4, 1e-2, 1e-2]
    runs = [replace(bare(f"PPO_{n}"), series={tag: Series.of(tag, [1], [lr])}) for n, lr in enumerate(rates)]
    assert found(runs) == {frozenset({"PPO_0", "PPO_1"}), frozenset({"PPO_2", "PPO_3"})}


def test_a_seed_that_died_before_its_zip_stays_with_fellows_that_have_generated_names():
    zips = (Checkpoint(Path("model.zip"), None, None, None, 0, 0, library="sb3"),)
    whole = [
        replace(tracked(name, seed, n_actions=2), checkpoints=zips) for seed, name in enumerate(["qwerty", "zxcvbn"])
    ]
    assert len(found([*whole, tracked("poiuyt", 2)])) == 1


def with_code(folder, versions):
    """Runs of rsl_rl, from `(seed, commit, patch)`."""
    runs = []
    for number, (seed, commit, patch) in enumerate(versions):
        file = folder / f"{number}.diff"
        file.write_text(f"--- git commit ---\n{commit * 40}\n\n--- git diff ---\n{patch}")
        runs.append(replace(run(f"job{number}", seed), provenance_files=(ProvenanceFile("git", file),)))
    return runs


@pytest.mark.parametrize(
    ("versions", "expected"),
    [
        ([(1, "a", ""), (2, "a", ""), (3, "b", ""), (4, "b", "")], [[0, 1], [2, 3]]),
        ([(1, "a", ""), (2, "a", ""), (1, "a", "+x"), (2, "a", "+x")], [[0, 1], [2, 3]]),
        ([(1, "a", "+1"), (2, "a", "+2"), (3, "b", "+3"), (4, "b", "+4")], [[0, 1], [2, 3]]),
        ([(1, "a", ""), (2, "b", ""), (3, "c", "+x")], [[0, 1, 2]]),
        ([(1, "a", "+1"), (2, "a", "+2"), (3, "a", "+3")], [[0, 1, 2]]),
        ([(1, "a", ""), (1, "a", "+x")], [[0], [1]]),
    ],
)
def test_code_that_several_seeds_share_marks_an_experiment(tmp_path, versions, expected):
    assert found(with_code(tmp_path, versions)) == {frozenset(f"job{it}" for it in each) for each in expected}
