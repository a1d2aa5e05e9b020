import json
from pathlib import Path

import pytest
from torch.utils.tensorboard import SummaryWriter

from rollscope.core.analysis.curves.plots import EPISODE_RETURN, curve_sections
from rollscope.core.commands import run_command
from rollscope.core.runs import Run, Series
from rollscope.core.runs.tags import return_tag

# The mean return comes first in each.
LOGS = {
    "garage": "Evaluation/AverageReturn, Evaluation/MaxReturn, Evaluation/AverageDiscountedReturn",
    "ML-Agents": "Environment/Cumulative Reward, Policy/Gail Reward, Policy/Extrinsic Reward",
    "BenchMARL": "collection_reward_episode_reward_mean, collection_reward_reward_mean, collection_reward_reward_max",
    "BenchMARL, evaluated": "eval_reward_episode_reward_mean, collection_reward_reward_mean",
    "rsl_rl 2": "Train/mean_reward, Train/mean_reward/time, Episode_Reward/alive, Rnd/mean_intrinsic_reward",
    "rsl_rl 6": "Training/mean_reward, Episode_Reward/total, Reward/up",
    "skrl": "Reward / Total reward (mean), Reward / Total reward (max), Reward / Instantaneous reward (mean)",
    "rl_games": "rewards/step, rewards/iter, rewards/time, shaped_rewards/step",
    "rl_games, by iteration": "rewards/iter, rewards/time",
    "Brax": "eval/episode_reward, eval/episode_reward_std, eval/episode_reward_ctrl, eval/episode_reward/up",
    "Sample Factory": "reward/reward, reward/reward_max, train/returns_running_mean",
    "PyMARL": "return_mean, return_std, test_return_mean",
    "DrQ-v2": "train/episode_reward, train/batch_reward, eval/episode_reward",
    "torch-ac": "return_mean, return_max, rreturn_mean",
    "d3rlpy": "environment, critic_loss",
    "TRL": "train/reward, train/reward_std, train/rewards/len/mean, train/frac_reward_zero_std",
    "verl": "critic/score/mean, critic/score/max, critic/returns/mean, critic/rewards/mean",
    "Spinning Up": "AverageEpRet, MaxEpRet, AverageTestEpRet",
    "imitation": "mean/gen/rollout/ep_rew_mean, mean/gen/rollout/ep_rew_wrapped_mean",
    "per step beside per episode": "rewards/episode, rewards/step",
    "a bare reward beside a return": "train/episode_return, train/reward",
    "summed terms": "mean_reward, ep_ctrl_reward, return/ctrl, f1_score",
    "a discriminator": "eval/mean_reward, disc/episode_reward, train/return_estimate, train/reward",
    "quantiles": "episodic_return_median, episodic_return_p90",
    "a median": "return_average, return_median",
    "terms": "ppo/reward, reward_up, up_reward",
}


def run_of(tags, formats=()):
    return Run("id", "run", Path(), Path(), formats, series={tag: Series.of(tag, [0], [0]) for tag in tags})


@pytest.mark.parametrize("tags", [text.split(", ") for text in LOGS.values()], ids=LOGS)
def test_the_mean_return_is_chosen_in_any_order(tags):
    assert return_tag(run_of(tags)) == return_tag(run_of(tags[::-1])) == tags[0]


@pytest.mark.parametrize(
    "tag", ["MaxReturn", "step_reward", "Policy/Gail Reward", "Episode_Reward/alive", "reward_loss", "environment"]
)
def test_no_other_quantity_stands_in_for_a_missing_return(tag):
    assert return_tag(run_of([tag, "loss"])) is None


def test_none_of_a_family_of_terms_is_the_return():
    assert return_tag(run_of(["return/ctrl", "return/forward"])) is None
    assert return_tag(run_of(["team_return"])) == "team_return"


def test_a_factory_monitor_sums_its_step_reward():
    assert return_tag(run_of(["step_reward"], ("factory",))) == "step_reward"


def test_the_joined_plot_shows_each_runs_main_return_and_never_an_evaluation():
    run = run_of(["train/reward", "train/episode_return"])
    assert [series.tag for series in EPISODE_RETURN.series_of(run)] == ["train/episode_return"]
    assert EPISODE_RETURN.series_of(run_of(["eval/return"])) == []


def test_the_mean_return_is_the_first_plot():
    assert curve_sections(frozenset(["MaxReturn", "AverageReturn"]))[0].plots[0].title == "AverageReturn"


def test_inspect_names_the_main_return(tmp_path, capsys):
    for name, tags in ("a", ["Episode_Reward/alive", "Train/mean_reward"]), ("b", ["Episode_Reward/alive"]):
        with SummaryWriter(tmp_path / name) as writer:
            for tag in tags:
                writer.add_scalar(tag, 1, 1)
    run_command("inspect", [str(tmp_path), "--json"])
    assert [run["return_tag"] for run in json.loads(capsys.readouterr().out)["runs"]] == ["Train/mean_reward", None]
    run_command("inspect", [str(tmp_path)])
    assert "Main return: Train/mean_reward" in capsys.readouterr().out
