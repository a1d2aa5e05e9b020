"""Event files from the real writers, read once and followed."""

import math
import shutil

import numpy as np
import pytest
import tensorboardX
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.histogram.summary_v2 import histogram_pb
from torch.utils.tensorboard import SummaryWriter

from rollscope.core.formats.video.images import read_image
from rollscope.core.formats.video.opening import open_video
from rollscope.core.formats.video.writing import encode_gif, encode_png
from rollscope.core.ingest.loading import load
from rollscope.core.runs import StepUnit
from support.clips import number_in, numbered_frame, numbered_frames
from support.events import EVENT_FILE, record, scalar_record
from support.live import Live, age
from support.points import append, only_run, points, write_files


def write_curve(folder, steps, tag="return", **arguments):
    before = set(folder.glob("events*"))
    with SummaryWriter(folder, **arguments) as writer:
        for step in steps:
            writer.add_scalar(tag, step / 2, step)
    (file,) = set(folder.glob("events*")) - before
    return file


def steps_of(run, tag="return"):
    return run.series[tag].steps.tolist()


def test_scalars_agree_with_tensorboard(tmp_path):
    tags = ["a", "loss/<b>", "größe 🚀", "x" * 110, "y" * 300, *(f"layer/{n}/norm" for n in range(400))]
    steps = [0, 1, 127, 128, 2**31 + 5, -7, 2**56 - 1, 2**62, 5, 5]
    values = [0.0, math.nan, math.inf, -1e-4, 1e30, 1.5, 2.5, 3.5, 4.5, 5.5]
    with SummaryWriter(tmp_path, max_queue=10_000) as writer:
        for step, value in zip(steps, values, strict=True):
            for number, tag in enumerate(tags):
                writer.add_scalar(tag, value + number, step)
    expected = {}
    for event in LegacyEventFileLoader(str(next(tmp_path.iterdir()))).Load():
        for value in event.summary.value:
            expected.setdefault(value.tag, []).append((event.step, value.simple_value, event.wall_time))
    run = only_run(tmp_path)
    assert sorted(run.series) == sorted(tags)
    for tag, series in run.series.items():
        read = zip(series.steps.tolist(), series.values.tolist(), series.wall_times.tolist(), strict=True)
        assert repr(list(read)) == repr(expected[tag])
    assert not run.problems


def test_one_tag_in_several_styles_keeps_its_order(tmp_path):
    styles = [{}, {"new_style": True}, {"new_style": True, "double_precision": True}]
    with SummaryWriter(tmp_path) as writer:
        for step in range(9):
            writer.add_scalar("x", step / 10, step, **styles[step % 3])
    expected = [(step, step / 10 if step % 3 == 2 else float(np.float32(step / 10))) for step in range(9)]
    assert points(only_run(tmp_path)) == {"x": expected}


def test_several_values_in_an_event_and_exact_values(tmp_path):
    both = record(1, {"tag": "a", "simple_value": 1}, {"tag": "b", "tensor": {"dtype": 9, "int64_val": [7]}})
    exact = [record(step, {"tag": "c", "simple_value": step / 10, "exact_value": step / 10}) for step in range(3)]
    write_files(tmp_path, {EVENT_FILE: b"".join([both, *exact])})
    assert points(only_run(tmp_path)) == {"a": [(1, 1)], "b": [(1, 7)], "c": [(0, 0), (1, 0.1), (2, 0.2)]}


def test_summaries_that_begin_alike_but_differ_after_the_tag_are_told_apart(tmp_path):
    def tensor(dtype, number):
        return {"tag": "x", "tensor": {"dtype": dtype, "tensor_content": number.tobytes()}}

    styles = [
        lambda step: tensor(1, np.float32(step)),
        lambda step: tensor(3, np.int32(step)),
        lambda step: {"tag": "x", "tensor": {"dtype": 1, "float_val": [step]}},
    ]
    write_files(tmp_path, {EVENT_FILE: b"".join(record(step, styles[step % 3](step)) for step in range(1, 30))})
    assert points(only_run(tmp_path)) == {"x": [(step, step) for step in range(1, 30)]}


def test_histograms_images_videos_and_text(tmp_path):
    gif = Summary.Image(height=48, width=64, encoded_image_string=encode_gif(numbered_frames(5)))
    with SummaryWriter(tmp_path) as writer:
        writer.add_histogram("old", np.array([0.0, 1, 1, 4]), 3, bins=4)
        writer.file_writer.add_summary(histogram_pb("new", np.array([0.0, 1, 1, 4]), buckets=4), 3)
        writer.add_image("still", numbered_frame(9), 4, dataformats="HWC")
        writer.file_writer.add_summary(Summary(value=[{"tag": "clip", "image": gif}, {"tag": "no payload"}]), 5)
        writer.add_text("note", "<b>hello</b>", 6)
        writer.add_scalar("charts/SPS", 100, 7)
    run = only_run(tmp_path)
    for tag in "old", "new":
        (histogram,) = run.histograms[tag]
        assert (histogram.step, histogram.edges.tolist()) == (3, [0, 1, 2, 3, 4])
        assert histogram.counts.tolist() == [1, 2, 0, 1]
    assert number_in(read_image(run.images["still"][0])) == 9
    (video,) = run.videos
    assert (video.tag, video.step, video.step_unit) == ("clip", 5, StepUnit.ENV_STEP)
    with open_video(video) as frames:
        assert [number_in(frame) for frame in frames] == [0, 1, 2, 3, 4]
    assert [(text.step, text.text) for text in run.texts["note"]] == [(6, "<b>hello</b>")]
    assert not run.problems


def test_tensorflow_images_and_a_plugin_named_only_once(tmp_path):
    def plugin(name):
        return {"metadata": {"plugin_data": {"plugin_name": name}}}

    pictures = {"dtype": 7, "string_val": [b"64", b"48", *(encode_png(numbered_frame(n)) for n in (1, 2))]}
    note = {"tag": "note", "tensor": {"dtype": 7, "string_val": [b"hi"]}}
    records = [
        record(1, {"tag": "seen", "tensor": pictures} | plugin("images"), note | plugin("text")),
        record(2, note),
    ]
    write_files(tmp_path, {EVENT_FILE: b"".join(records)})
    run = only_run(tmp_path)
    assert {tag: number_in(read_image(images[0])) for tag, images in run.images.items()} == {"seen": 1, "seen/1": 2}
    assert [text.step for text in run.texts["note"]] == [1, 2]


def test_cleanrl_table_gives_hparams(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        writer.add_text("hyperparameters", "|param|value|\n|-|-|\n|lr|0.00025|\n|anneal|True|\n|note|a|b|\n|kl|None|")
    assert only_run(tmp_path).hparams == {"lr": 0.00025, "anneal": True, "note": "a|b", "kl": None}


@pytest.mark.parametrize("writer_class", [SummaryWriter, tensorboardX.SummaryWriter])
def test_subfolders_of_add_scalars_and_add_hparams_are_no_runs(tmp_path, writer_class):
    with writer_class(str(tmp_path / "ppo")) as writer:
        writer.add_scalar("return", 5, 10)
        writer.add_scalars("train/loss", {"policy": 1, "value": 2}, 10)
        writer.add_hparams({"lr": 0.001, "envs": 8, "name": "x"}, {"return": 9})
    run = only_run(tmp_path)
    assert (run.name, run.hparams) == ("ppo", {"lr": 0.001, "envs": 8, "name": "x"})
    assert points(run) == {
        "return": [(10, 5)],
        "return/hparams": [(0, 9)],
        "train/loss/policy": [(10, 1)],
        "train/loss/value": [(10, 2)],
    }


def test_a_writer_used_only_for_add_hparams_makes_a_run_of_each_trial(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        for rate in 0.1, 0.2:
            writer.add_hparams({"lr": rate}, {"score": rate})
    assert sorted(run.hparams["lr"] for run in load(tmp_path) if run.series) == [0.1, 0.2]


def test_a_folder_that_only_looked_like_add_scalars_becomes_a_run(tmp_path):
    inner = tmp_path / "loss_scaled" / EVENT_FILE
    write_files(tmp_path, {EVENT_FILE: scalar_record("x", 1, 1), inner: scalar_record("loss", 1, 1)})
    live = Live(tmp_path)
    assert list(live.run().series) == ["loss/scaled", "x"]
    append(inner, scalar_record("return", 1, 1))
    assert sorted(list(run.series) for run in live.runs()) == [["loss", "return"], ["x"]]


def test_steps_have_no_unit_unless_the_trainer_is_known(tmp_path):
    write_curve(tmp_path / "mine", [1])
    write_curve(tmp_path / "cleanrl", [1], "charts/episodic_return")
    units = {run.name: next(iter(run.series.values())).step_unit for run in load(tmp_path)}
    assert units == {"mine": None, "cleanrl": StepUnit.ENV_STEP}


def test_following_a_writer_and_new_runs(tmp_path):
    live = Live(tmp_path)
    with SummaryWriter(tmp_path / "first") as writer:
        for step in range(3):
            writer.add_scalar("return", step, step)
            writer.flush()
            assert steps_of(live.run()) == list(range(step + 1))
    write_curve(tmp_path / "second", [7])
    assert [steps_of(run) for run in live.runs()] == [[0, 1, 2], [7]]


def test_a_half_written_record_is_no_problem_and_completes_later(tmp_path):
    file = write_curve(tmp_path, range(5))
    whole = file.read_bytes()
    file.write_bytes(whole[:-9])
    age(tmp_path)
    live = Live(tmp_path)
    assert (steps_of(live.run()), live.run().problems) == ([0, 1, 2, 3], ())
    lineage = live.run().series["return"].lineage
    append(file, whole[-9:])
    assert steps_of(live.run()) == [0, 1, 2, 3, 4]
    assert live.run().series["return"].lineage is lineage


def test_truncated_swapped_and_deleted(tmp_path):
    file = write_curve(tmp_path / "logs" / "run", range(1, 6))
    live = Live(tmp_path / "logs")
    file.write_bytes(write_curve(tmp_path / "short", [9]).read_bytes())
    assert steps_of(live.run()) == [9]
    write_curve(tmp_path / "long", range(20, 30)).replace(file)
    assert steps_of(live.run()) == list(range(20, 30))
    file.unlink()
    assert live.runs() == []


def test_a_restart_adds_a_file_whose_steps_go_back(tmp_path):
    write_curve(tmp_path, [1, 2, 3, 4]).rename(tmp_path / EVENT_FILE)
    live = Live(tmp_path)
    write_curve(tmp_path, [3, 4, 5], purge_step=3)
    assert steps_of(live.run()) == [1, 2, 3, 4, 3, 4, 5]
    assert live.run().series["return"].current_positions().tolist() == [0, 1, 4, 5, 6]


def test_a_folder_that_vanishes_and_returns(tmp_path):
    write_curve(tmp_path / "logs" / "run", [1, 2])
    live = Live(tmp_path / "logs")
    run_id = live.run().id
    shutil.move(tmp_path / "logs" / "run", tmp_path / "away")
    assert live.runs() == []
    shutil.move(tmp_path / "away", tmp_path / "logs" / "run")
    assert (live.run().id, steps_of(live.run())) == (run_id, [1, 2])
