"""A training that W&B syncs from TensorBoard is one run, however its folders are opened or were copied."""

import json
import shutil
import time
from dataclasses import replace

import pytest
from tensorboard.compat.proto.summary_pb2 import Summary
from torch.utils.tensorboard import SummaryWriter
from wandb.proto.wandb_internal_pb2 import Record

from rollscope.core.episodes.bookmarks import read_bookmarks, set_bookmark
from rollscope.core.ingest.library import Library
from rollscope.core.ingest.loading import load
from rollscope.core.runs import Status
from rollscope.core.workspace.annotations import AnnotationStore
from rollscope.core.workspace.open_runs import WorkspaceState
from rollscope.core.workspace.selection import SelectionState
from rollscope.core.workspace.workspace import Workspace
from support.clips import write_clip
from support.live import Live, age, contents, footprint
from support.offline_tools import run_script
from support.releases import printed_json
from support.wandb_logs import framed

RETURN = "charts/episodic_return"
WRITER = """
    import gymnasium, sys, wandb
    from stable_baselines3 import PPO
    from tensorboard.compat.proto.summary_pb2 import Summary
    from torch.utils.tensorboard import SummaryWriter
    from wandb.integration.sb3 import WandbCallback

    settings = wandb.Settings(x_disable_stats=True, x_disable_meta=True, disable_git=True, silent=True)
    def launch(**more):
        return wandb.init(dir=".", sync_tensorboard=True, settings=settings, **more)

    # Each has a second folder, without which W&B waits ten seconds to learn which is the topmost.
    with launch(id="clean1", name="ppo__1", config={"seed": 1}) as run, SummaryWriter("runs/ppo__1") as writer:
        for step in 100, 100, 200:  # W&B keeps one point of a step
            writer.add_scalar("charts/episodic_return", step / 10, step)
            writer.add_scalars("loss", {"policy": 1}, step)
        run.log({"clip": wandb.Video(sys.argv[1], format="mp4"), "direct": 7})
    with launch(id="sb3", config={"seed": 2}) as run:
        env = gymnasium.make("CartPole-v1", max_episode_steps=20)  # so that the first rollout has a return to log
        model = PPO("MlpPolicy", env, n_steps=64, n_epochs=1, tensorboard_log="tb")
        model.learn(128, callback=WandbCallback(model_save_path="models/sb3"))
        model.learn(64)
"""


def summary(runs):
    def of(run):
        points = {tag: series.steps.tolist() for tag, series in run.series.items()}
        return points, run.hparams.get("seed"), run.status, [video.tag for video in run.videos]

    return {run.id: of(run) for run in runs if "wandb" in run.formats}


@pytest.mark.slow
def test_trainings_synced_by_wandb(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    run_script(WRITER, write_clip(tmp_path / "clip.mp4", 2), cwd=project)
    before, runs = footprint(project), load(project)
    whole = summary(runs)
    assert (footprint(project), runs.problems) == (before, [])
    assert [run.name for run in runs] == ["ppo__1", "tb/PPO_1", "tb/PPO_2"]
    points, *rest = whole["clean1"]
    assert (points.keys(), points[RETURN]) == ({RETURN, "loss/policy", "direct"}, [100, 100, 200])
    assert rest == [1, Status.FINISHED, ["clip"]]
    assert [(tag, steps) for tag, steps in whole["sb3"][0].items() if "ep_rew" in tag] == [
        ("rollout/ep_rew_mean", [64, 128])
    ]

    assert (runs[1].hparams["n_steps"], runs[1].hparams.keys() & {"_last_obs", "start_time", "env"}) == (64, set())
    assert "0x" not in str(runs[1].hparams)

    def check(folder):
        for names, count in [("", 3), ("wandb", 3), ("runs tb", 3), ("wandb runs tb", 3), ("tb/PPO_1 runs", 2)]:
            runs = load([folder / name for name in names.split(" ")])
            assert (len(runs), summary(runs), runs.problems) == (count, whole, [])

    check(project)
    check(shutil.copytree(project, tmp_path / "plain", ignore=shutil.ignore_patterns("latest-run", "*.log")))
    assert len([run for run in load(project, tmp_path / "plain") if run.series]) == 6
    moved = project.rename(tmp_path / "moved")  # which breaks W&B's links
    for names in "", "runs tb", "wandb runs tb", "wandb":
        assert summary(load([moved / name for name in names.split(" ")])) == whole


def write_events(folder, steps, name=None, began_s=None):
    with SummaryWriter(folder) as writer:
        known = set(folder.iterdir())
        for step in steps:
            writer.add_scalar(RETURN, 1, step, walltime=began_s and began_s + step)
    file = max(known)
    return file.rename(folder / name) if name else file


def write_launch(project, run_id, events, steps=(1,), config=None, named=True, number=0, began_s=0, more=()):
    """Its own points are 0 where the event file's are 1."""
    config = [{"key": key, "value_json": json.dumps(value)} for key, value in (config or {"seed": run_id}).items()]
    records = [
        Record(run={"config": {"update": config}, "start_time": {"seconds": began_s}}),
        Record(tbrecord={"log_dir": events.parent.relative_to(project).as_posix()}),
        *([Record(files={"files": [{"path": events.name}]})] if named else []),
    ]
    for count, step in enumerate(steps):
        row = {RETURN: 0, "global_step": step, "_step": count, "_timestamp": began_s + step}
        records.append(Record(history={"item": [{"key": key, "value_json": str(it)} for key, it in row.items()]}))
    folder = project / f"wandb/offline-run-{time.strftime('%Y%m%d_%H')}000{number}-{run_id}"
    (folder / "files").mkdir(parents=True)
    data = framed([record.SerializeToString() for record in [*records, *more, Record(exit={})]])[0]
    (folder / f"run-{run_id}.wandb").write_bytes(data)
    return folder


def returns(runs):
    return {run.id if "wandb" in run.formats else run.name: run.series[RETURN].values.tolist() for run in runs}


def test_three_seeds_are_three(tmp_path):
    for seed in range(3):
        events = write_events(tmp_path / f"runs/ppo_{seed}", [1, 2])
        write_launch(tmp_path, f"id{seed}", events, config={"seed": seed})
    for folder in tmp_path, tmp_path / "runs", tmp_path / "wandb":
        assert returns(load(folder)) == {f"id{seed}": [1, 1] for seed in range(3)}
    assert [group["n"] for group in printed_json("compare", tmp_path)["groups"]] == [3]


@pytest.mark.parametrize("opened", ["", "runs", "wandb"])
def test_following_equals_a_cold_open_as_the_halves_come_and_go(tmp_path, opened):
    (tmp_path / "wandb").mkdir()
    events = write_events(tmp_path / "runs/a", [1, 2])
    live = Live(tmp_path / opened)
    assert len(live.runs()) == (opened != "wandb")
    folder = write_launch(tmp_path, "abc", events)
    (folder / "files" / events.name).symlink_to(events)
    assert returns(live.runs()) == {"abc": [1, 1]}
    away = events.rename(tmp_path / ".away")
    assert returns(live.runs()) == ({} if opened == "runs" else {"abc": [0]})
    away.rename(events)
    assert returns(live.runs()) == {"abc": [1, 1]}
    shutil.rmtree(folder)
    assert list(returns(live.runs()).values()) == ([] if opened == "wandb" else [[1, 1]])


@pytest.mark.parametrize("order", [("runs", "wandb", ""), ("wandb", "runs", ""), ("", "wandb", "runs")])
def test_folders_opened_and_closed_in_any_order(tmp_path, order):
    events = write_events(tmp_path / "runs/a", [1, 2])
    (write_launch(tmp_path, "abc", events) / "files" / events.name).symlink_to(events)
    library = Library()
    steps = [(act, tmp_path / name) for act in (library.open, library.close) for name in order]
    for act, folder in steps[:-1]:
        act(folder)
        library.refresh()
        assert returns(library.runs.values()) == {"abc": [1, 1]}
    library.close(steps[-1][1])
    library.refresh()
    assert not library.runs


@pytest.mark.slow
def test_the_cache_gives_the_same_run(tmp_path):
    events = write_events(tmp_path / "runs/a", range(6000))
    write_launch(tmp_path, "abc", events, range(3000))
    age(tmp_path)
    (cold,), (cached,) = load(tmp_path / "runs"), load(tmp_path / "runs")
    assert cold.series[RETURN].values.tolist() == [1] * 6000
    assert (contents(cached), cached.aliases) == (contents(cold), cold.aliases)


def test_the_fullest_record_is_shown(tmp_path):
    events = write_events(tmp_path / "runs/a", [10, 20, 30], began_s=1000)
    copy = write_launch(tmp_path, "abc", events, [10, 20, 30], began_s=1000) / "files" / events.name
    shutil.copy(events, copy)
    events.write_bytes(events.read_bytes()[:-10])
    assert returns(load(tmp_path)) == {"abc": [1, 1, 1]}
    copy.unlink()
    assert returns(load(tmp_path)) == {"abc": [0, 0, 0]}


def test_a_clip_in_the_event_file_shows_once(tmp_path):
    gif = write_clip(tmp_path / "clip.gif", 2)
    with SummaryWriter(tmp_path / "runs/a") as writer:
        image = {"height": 1, "width": 1, "encoded_image_string": gif.read_bytes()}
        writer.file_writer.add_summary(Summary(value=[{"tag": "clip", "image": image}]), 1)
    (events,) = (tmp_path / "runs/a").iterdir()
    picture = json.dumps({"_type": "images/separated", "filenames": ["clip.gif"]})
    folder = write_launch(
        tmp_path, "abc", events, (), more=[Record(history={"item": [{"key": "clip", "value_json": picture}]})]
    )
    gif.rename(folder / "files/clip.gif")
    (run,) = load(tmp_path)
    assert ([video.file for video in run.videos], dict(run.images)) == ([events], {})


def test_a_requeued_job_is_one_run_and_keeps_the_half_whose_event_file_is_lost(tmp_path):
    files = [write_events(tmp_path / f"runs/a_{number}", steps) for number, steps in enumerate([[1, 2], [3]])]
    for number, steps in enumerate([[1, 2], [3]]):
        write_launch(tmp_path, "abc", files[number], steps, number=number)
    for folder in tmp_path, tmp_path / "runs/a_1":
        assert returns(load(folder)) == {"abc": [1, 1, 1]}
    files[0].unlink()
    assert returns(load(tmp_path)) == {"abc": [0, 0, 0]}


@pytest.mark.parametrize(("seeds", "expected"), [((1, 1), {"b": [1, 1]}), ((1, 2), {"a": [1], "b": [1]})])
def test_runs_that_share_an_event_folder_are_one_only_with_one_config(tmp_path, seeds, expected):
    for number, seed in enumerate(seeds):
        events = write_events(tmp_path / "runs", [number + 1], f"events.out.tfevents.{number}.host")
        write_launch(tmp_path, "ab"[number], events, config={"seed": seed}, began_s=number)
        events.rename(events.with_name(f".{events.name}"))
    for hidden in list((tmp_path / "runs").iterdir()):
        hidden.rename(hidden.with_name(hidden.name[1:]))
    assert returns(load(tmp_path)) == expected


def test_event_files_of_one_name_go_by_their_folders(tmp_path):
    """tensorboardX names a file after the second and the host alone."""
    files = [write_events(tmp_path / f"s{n}/summaries", range(n), "events.out.tfevents.1.host") for n in (1, 2, 3)]
    for run_id, events in zip("ba", files, strict=False):
        write_launch(tmp_path, run_id, events)
    assert returns(load(tmp_path)) == {"b": [1], "a": [1, 1], "s3/summaries": [1, 1, 1]}


def test_an_event_file_that_wandb_was_told_not_to_save(tmp_path):
    write_launch(tmp_path, "abc", write_events(tmp_path / "runs/a", [1, 2]), named=False)
    assert returns(load(tmp_path)) == returns(load(tmp_path / "runs")) == {"abc": [1, 1]}


def test_what_the_user_stored_under_either_id_holds(tmp_path):
    events = write_events(tmp_path / "runs/a", [1, 2])
    write_clip(tmp_path / "runs/a/clip.mp4", 2)
    (alone,) = load(tmp_path)
    write_launch(tmp_path, "abc", events)
    store = AnnotationStore()
    store.edit([alone.id], lambda old: replace(old, name="best", note="dips", tags=("x",)))
    store.edit(["abc"], lambda old: replace(old, note="a double", tags=("y",), hidden=True))
    set_bookmark(alone.id, alone.videos[0], 1, "falls")

    workspace = Workspace()
    try:
        workspace.take_annotations(store.sync())
        selection = SelectionState(current=alone.id)
        workspace.restore(WorkspaceState([tmp_path / "runs"], colours={alone.id: 7}, selection=selection))
        while workspace.busy:
            time.sleep(0.01)
            workspace.catch_up()
    finally:
        workspace.stop()
    (run,), selection = workspace.shown, workspace.selection
    assert (run.id, run.name, workspace.colours.numbers["abc"], selection.current_id) == ("abc", "best", 7, "abc")
    assert (selection.annotation("abc").note, selection.annotation("abc").tags) == ("a double\n\ndips", ("y", "x"))
    store.edit(["abc"], lambda old: replace(old, note=""), selection.aliases)
    workspace.take_annotations(store.sync())
    assert (selection.annotation("abc").note, selection.annotations[alone.id].tags) == ("", ("y", "x"))

    assert read_bookmarks("abc", run.videos[0], run.aliases) == {1: "falls"}
    set_bookmark("abc", run.videos[0], 1, None, run.aliases)
    assert not read_bookmarks("abc", run.videos[0], run.aliases)
