import json
import os
import shutil
from argparse import Namespace

import pytest
import torch

import rollscope as rs
from rollscope.core.base.settings import Settings
from rollscope.core.commands import inspect
from rollscope.core.episodes.alignment import place
from rollscope.core.runs import StepUnit
from support.events import EVENT_FILE
from support.filmed_runs import film, own, places, play, time_at, write_episodes, write_means, write_points
from support.live import Live, age

NOWHERE = (None, None)


def loaded(folder):
    (run,) = rs.load(folder, cache=False)
    return run


def sb3_clips(folder, numbers, factor=None, prefix="rl-video"):
    for number in numbers:
        film(folder / f"{prefix}-step-{number}-to-step-{number + 2}.mp4", at_step=factor and (number + 2) * factor)


def save(path, at_step=None, **contents):
    torch.save({"state_dict": {"weight": torch.zeros(2)}, **contents}, path)
    os.utime(path, (time_at(10**7 if at_step is None else at_step),) * 2)


@pytest.mark.slow
def test_a_cleanrl_project_is_placed_as_it_grows_and_after_a_copy(tmp_path, capsys):
    project, episodes = tmp_path / "project", play(4, 1000, seed=3)
    filmed = {number: own(episodes)[number] for number in (0, 1, 8, 27)}
    write_episodes(project / "runs" / "X", episodes[:10], num_envs=4)
    live = Live(project, live=False)
    for start in range(10, len(episodes), 40):
        batch = episodes[start : start + 40]
        for number, episode in filmed.items():
            path = project / "videos" / "X" / f"rl-video-episode-{number}.mp4"
            if episode.step <= batch[-1].step and not path.exists():
                film(path, episode.length + 1, episode.step)
        live.run()  # the videos are ahead of the log
        write_episodes(project / "runs" / "X", batch)
        live.run()
    end = episodes[-1].step
    film(project / "videos" / "X-eval" / "rl-video-episode-0.mp4", 30, end + 5)
    expected = [(episode.step, "log") for episode in filmed.values()] + [(end, "log")]
    assert places(live.run().videos) == expected

    shutil.copytree(project, tmp_path / "copy", copy_function=shutil.copy)
    age(tmp_path / "copy")
    inspect.run(Namespace(paths=[tmp_path / "copy"], json=True, no_cache=True, plugins=[]))
    (report,) = json.loads(capsys.readouterr().out)["runs"]
    assert [(video["env_step"], video["placed_by"]) for video in report["videos"]] == expected
    assert [video["step"] for video in report["videos"]] == [*filmed, 0]


@pytest.mark.parametrize("factor", [4, None], ids=["with their times", "copied"])
def test_vector_steps_convert_through_the_number_of_environments(tmp_path, factor):
    sb3_clips(write_means(tmp_path, evaluated=True, n_envs=4), [0, 400, 800], factor)
    film(tmp_path / "first-step-250.mp4", at_step=factor and 1010)
    assert places(loaded(tmp_path).videos) == [(0, "log"), (1000, "log"), (1600, "log"), (3200, "log")]


def test_numbered_monitor_files_count_the_environments(tmp_path):
    for rank in range(3):
        rows = "".join(f"1,50,{second}\n" for second in range(1, 21))
        (tmp_path / f"{rank}.monitor.csv").write_text(f'#{{"t_start": 1.0}}\nr,l,t\n{rows}')
    sb3_clips(tmp_path, [0, 300])
    assert places(loaded(tmp_path).videos) == [(0, "log"), (900, "log")]


def test_clips_named_after_the_training_step_are_not_multiplied(tmp_path):
    sb3_clips(write_means(tmp_path, n_envs=4), [0, 1500, 3000])
    assert places(loaded(tmp_path).videos) == [(0, "name"), (1500, "name"), (3000, "name")]


def test_a_recorder_on_the_evaluation_environment_goes_by_the_clock_or_stays_unaligned(tmp_path):
    sb3_clips(write_means(tmp_path, evaluated=True, n_envs=4), [100, 200, 300], factor=10)
    assert places(loaded(tmp_path).videos) == [(1020, "clock"), (2020, "clock"), (3020, "clock")]
    age(tmp_path)
    run = loaded(tmp_path)
    assert places(run.videos) == [NOWHERE] * 3
    assert not any(mark.aligned for mark in place(run, run.videos, StepUnit.ENV_STEP))


def test_clips_of_a_trained_agent_do_not_lie_at_step_zero(tmp_path):
    write_means(tmp_path, n_envs=4)
    for prefix in "checkpoint-2000-ppo-CartPole-v1", "final-model-ppo-CartPole-v1", "my-agent":
        sb3_clips(tmp_path / "videos", [0], prefix=prefix)
    assert {video.tag[:5]: video.env_step for video in loaded(tmp_path).videos} == {
        "check": 2000,
        "final": 4000,
        "my-ag": None,
    }


def test_iterations_convert_through_the_size_of_a_rollout(tmp_path):
    save(write_means(tmp_path, num_envs=4, num_steps=50) / "agent_iter_7.pt")
    save(tmp_path / "agent_iter_700.pt")
    assert [(item.step, item.env_step) for item in loaded(tmp_path).checkpoints] == [(700, None), (7, 1400)]


def test_lightnings_checkpoints_lie_at_the_step_that_its_loggers_had(tmp_path):
    write_points(tmp_path, [("train/loss", step, 1) for step in range(4, 60, 5)])
    loops = {"fit_loop": {"epoch_loop.state_dict": {"_batches_that_stepped": 20}}}
    save(tmp_path / "epoch=0-step=40.ckpt", global_step=40, loops=loops, **{"pytorch-lightning_version": "2.6.6"})
    run = loaded(tmp_path)
    assert (run.checkpoints[0].step, *places(run.checkpoints)) == (40, (20, "log"))
    assert [(mark.step, mark.aligned) for mark in place(run, run.checkpoints, None)] == [(20, True)]


@pytest.mark.parametrize(
    ("written_at", "expected"),
    [
        ((1050, 3000), [(1050, "clock"), (3000, "clock")]),
        ((1050, 4010), [(1050, "clock"), (4000, "clock")]),
        ((1050, 90_000), [(1050, "clock"), NOWHERE]),
        ((2000, 2000.1), [NOWHERE] * 2),
        ((3000, 1050), [NOWHERE] * 2),
    ],
    ids=["during", "just after", "long after", "alike", "out of order"],
)
def test_the_clock_places_only_by_times_that_can_be_believed(tmp_path, written_at, expected):
    write_means(tmp_path)
    for number, step in enumerate(written_at):
        film(tmp_path / f"clip_{number}.mp4", at_step=step)
    assert places(sorted(loaded(tmp_path).videos, key=lambda video: video.step)) == expected


def test_a_copy_made_right_after_training_does_not_put_a_file_at_the_end(tmp_path):
    save(write_means(tmp_path) / "best.pt", at_step=4005)
    assert places(loaded(tmp_path).checkpoints) == [(4000, "clock")]
    os.utime(tmp_path / EVENT_FILE, (time_at(4005),) * 2)
    assert places(loaded(tmp_path).checkpoints) == [NOWHERE]


def test_a_stored_factor_places_what_evidence_does_not(tmp_path):
    sb3_clips(write_means(tmp_path, n_envs=4), [500])
    film(tmp_path / "clip_3.mp4")
    Settings().save({"cursor": {"factors": {loaded(tmp_path).id: {"videos": 1000}}}})
    assert places(loaded(tmp_path).videos) == [(2000, "log"), (3000, "user")]
    (tmp_path / "clip_3.mp4").unlink()
    assert places(loaded(tmp_path).videos) == [(500_000, "user")]


def test_bare_numbers_and_gyms_old_names(tmp_path):
    episodes = play(1, 500)
    write_episodes(tmp_path, episodes)
    film(tmp_path / "eval_video" / "400.mp4")
    film(tmp_path / "openaigym.video.0.77.video000008.mp4", episodes[8].length + 1)
    assert places(loaded(tmp_path).videos) == [(episodes[8].step, "log"), (400, "name")]


@pytest.mark.parametrize("name", ["eval", "rl-video"])
def test_all_that_a_script_films_after_training_lies_at_the_end(tmp_path, name):
    episodes = play(1, 500)
    write_episodes(tmp_path, episodes)
    end = episodes[-1].step
    for number in range(3):  # as long as the first episodes of training, by chance
        film(tmp_path / f"{name}-episode-{number}.mp4", episodes[number].length + 1, end + 400 * (number + 1))
    assert places(loaded(tmp_path).videos) == [(end, "clock")] * 3


def test_the_logged_speed_times_what_was_filmed_in_the_first_rollout(tmp_path):
    write_points(tmp_path, [("start", -18_000, 0), *(("time/fps", step, 1) for step in range(2000, 8001, 2000))])
    film(tmp_path / "clip-episode-0.mp4", at_step=-17_800)  # filming made it ten times as slow as the others
    film(tmp_path / "clip-episode-8.mp4", at_step=-15_000)
    assert places(loaded(tmp_path).videos) == [(20, "clock"), (300, "clock")]


def test_cleanrls_evaluation_videos_lie_on_their_own_curve_by_number(tmp_path):
    write_episodes(tmp_path / "runs/X", play(1, 200))
    write_points(tmp_path / "runs/X", [("eval/episodic_return", number, 9) for number in range(2)])
    for number in range(2):
        film(tmp_path / f"videos/X-eval/rl-video-episode-{number}.mp4")
    run = loaded(tmp_path)
    unit = run.series["eval/episodic_return"].step_unit
    assert unit is StepUnit.EPISODE
    assert [(mark.step, mark.aligned) for mark in place(run, run.videos, unit)] == [(0, True), (1, True)]


def test_a_name_that_says_step_counts_as_the_curves_do_and_a_score_is_no_step(tmp_path):
    (tmp_path / "log.csv").write_text("step,reward\n0,1\n2500,2\n5000,3\n")
    for name in "step_1000", "take_2000", "step_900000/step_900000":
        film(tmp_path / f"{name}.mp4")
    for name in "best_reward_312", "loss=0.25-step=40", "best_reward_1000_steps", "return_-12.5":
        save(tmp_path / f"{name}.pt")
    run = loaded(tmp_path)
    assert places(run.videos) == [(1000, "name"), NOWHERE, NOWHERE]
    assert [item.step for item in run.checkpoints] == [40, 1000, None, None]
