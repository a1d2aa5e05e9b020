import numpy as np
import pytest
import torch

from rollscope.core.ingest.loading import load
from rollscope.core.runs import StepUnit
from rollscope.core.runs.tags import return_tag
from support.events import EVENT_FILE, scalar_record
from support.live import Live, age
from support.points import only_run, points, write_files

VALUES = [1.5, -2.0, 4.0]
BY_ENTRY = list(enumerate(VALUES))
BY_STEP = [(100, 1.5), (200, -2), (300, 4)]
STEPS = [100, 200, 300]


def save(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".npz"):
            np.savez_compressed(root / name, **content)
        else:
            np.save(root / name, content)


def test_td3s_files_are_a_run_each_without_invented_steps(tmp_path):
    save(tmp_path, {f"results/TD3_Hopper-v3_{seed}.npy": VALUES for seed in (0, 1)})
    runs = load(tmp_path, cache=False)
    assert [run.name for run in runs] == ["results/TD3_Hopper-v3_0", "results/TD3_Hopper-v3_1"]
    assert runs[1].hparams == {"algorithm": "TD3", "env": "Hopper-v3", "seed": 1}
    assert points(runs[1]) == {return_tag(runs[1]): BY_ENTRY}
    assert runs[1].series["eval/return"].step_unit is StepUnit.INDEX


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a/rewards.npy": VALUES, "a/actor_loss.npy": VALUES}, {"a": {"rewards": BY_ENTRY, "actor_loss": BY_ENTRY}}),
        ({"a/rewards.npy": VALUES, "a/timesteps.npy": STEPS}, {"a": {"rewards": BY_STEP}}),
        (
            {"a/rewards.npy": np.c_[VALUES], "a/eval/rewards.npy": VALUES},
            {"a": {"rewards": BY_ENTRY, "eval/rewards": BY_ENTRY}},
        ),
        ({"a/returns.npy": np.c_[STEPS, VALUES]}, {"a": {"returns": BY_STEP}}),
        ({"a/returns.npy": [STEPS, VALUES]}, {"a": {"returns": BY_STEP}}),
        (
            {"ppo_rewards_seed1.npy": VALUES, "ppo_steps_seed1.npy": STEPS, "ppo_rewards_seed2.npy": VALUES},
            {"ppo_seed1": {"rewards": BY_STEP}, "ppo_seed2": {"rewards": BY_ENTRY}},
        ),
        ({"a/sac.npz": {"steps": STEPS, "returns": VALUES, "seed": 3}}, {"a/sac": {"returns": BY_STEP}}),
        ({"a/scores.npz": {"arr_0": VALUES}}, {"a": {"scores": BY_ENTRY}}),
        (
            {"a/log.npz": {"train_steps": [1, 2, 3], "eval_steps": STEPS, "eval_return": VALUES, "train_loss": VALUES}},
            {"a": {"eval_return": BY_STEP, "train_loss": [(1, 1.5), (2, -2), (3, 4)]}},
        ),
        (
            {"a/log.npz": {"steps": [9, 4, 7], "returns": VALUES}},  # the lengths of episodes
            {"a": {"steps": [(0, 9), (1, 4), (2, 7)], "returns": BY_ENTRY}},
        ),
        (
            {"a/log.npz": {"steps": STEPS, "returns": [VALUES, VALUES]}},
            {"a": {"returns/row 0": BY_STEP, "returns/row 1": BY_STEP, "returns/mean": BY_STEP}},
        ),
    ],
)
def test_arrays_as_scripts_save_them(tmp_path, files, expected):
    save(tmp_path, files)
    runs = load(tmp_path, cache=False)
    assert {run.name: points(run) for run in runs} == expected
    assert not runs.problems


@pytest.mark.parametrize(
    "files",
    [
        {"results/weights.npy": VALUES, "results/obs_mean.npy": VALUES, "results/q_table.npy": np.ones((3, 4))},
        {"results/clip.npy": np.zeros((2, 4, 4, 3), np.uint8), "eval_frames.npy": np.zeros((2, 4, 4), np.uint8)},
        {"results/Robust_Hop-v0_0_reward.npy": np.c_[VALUES], "results/Robust_Hop-v0_0_action.npy": np.ones((3, 2))},
        {"data/rewards.npy": VALUES, "data/observations.npy": np.ones((3, 2))},
        {"episode_1.npz": {"reward": VALUES, "action": VALUES}, "replay/chunk.npz": {"reward": VALUES}},
        {"results/net.npz": {"fc1_bias": VALUES}, "scene.npz": {"red": np.ones((3, 3))}, "assets/lookup.npy": VALUES},
    ],
)
def test_weights_clips_and_transitions_are_no_curves(tmp_path, files):
    save(tmp_path, files)
    assert not any(run.series for run in load(tmp_path, cache=False))


def test_an_array_beside_a_log_joins_its_run(tmp_path):
    write_files(tmp_path, {EVENT_FILE: scalar_record("loss", 1, 2.0)})
    save(tmp_path, {"best_rewards.npy": VALUES, "results/scores.npy": VALUES})
    assert points(only_run(tmp_path)) == {"loss": [(1, 2)], "best_rewards": BY_ENTRY, "scores": BY_ENTRY}


def test_a_matrix_without_steps_waits_for_the_users_word(tmp_path):
    save(tmp_path, {"returns.npy": [VALUES, VALUES]})
    age(tmp_path)
    live = Live(tmp_path)
    run = live.run()
    assert not run.series
    assert "2 rows and 3 columns" in run.problems[0].message
    (option,) = run.options
    live.library.set_options({option.file: {option.key: "rows"}})
    live.library.refresh()
    (run,) = live.library.runs.values()
    assert (points(run)["returns/row 1"], return_tag(run), run.problems) == (BY_ENTRY, "returns/mean", ())


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_pickle_is_not_run_and_costs_only_its_array(tmp_path):
    pickled = np.array([Trap(tmp_path / "ran")])
    save(tmp_path, {"losses.npy": pickled, "results.npz": {"notes": pickled, "returns": VALUES}})
    run = only_run(tmp_path)
    assert points(run) == {"returns": BY_ENTRY}
    assert ["Python objects" in problem.message for problem in run.problems] == [True, True]
    assert not (tmp_path / "ran").exists()


def test_rewrites_are_followed_and_a_cut_file_keeps_its_beginning(tmp_path):
    save(tmp_path, {"returns.npy": VALUES[:1]})
    live = Live(tmp_path)
    save(tmp_path, {"returns.npy": VALUES})
    assert points(live.run()) == {"returns": BY_ENTRY}
    write_files(tmp_path, {"returns.npy": (tmp_path / "returns.npy").read_bytes()[:-3]})
    live.library.refresh()
    assert [points(run) for run in live.library.runs.values()] == [{"returns": BY_ENTRY}]
    age(tmp_path)
    assert points(live.run()) == {"returns": BY_ENTRY[:2]}
    assert "ends early" in live.run().problems[0].message


def test_td3s_models_join_the_curve_that_they_are_named_after(tmp_path):
    names = [f"TD3_Hopper-v3_{seed}" for seed in (0, 1)]
    save(tmp_path, {f"results/{name}.npy": VALUES for name in names})
    (tmp_path / "models").mkdir()
    for name in names:
        torch.save(torch.nn.Linear(2, 2).state_dict(), tmp_path / "models" / f"{name}_actor")
    assert [[it.file.name for it in run.checkpoints] for run in load(tmp_path)] == [[f"{it}_actor"] for it in names]
