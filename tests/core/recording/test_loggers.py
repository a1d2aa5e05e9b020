"""What holds for every backend, as `rollscope.load` reads it back."""

import argparse
import dataclasses
import math
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import torch

import rollscope as rs
from rollscope.core.recording.loggers import LOGGER_KINDS
from support.clips import number_in, numbered_frames
from support.logged import as_video, log_everything

LOCAL_KINDS = ("rollscope", "csv", "tensorboard")


@pytest.fixture
def logger(tmp_path):
    with rs.get_logger("rollscope", tmp_path, "run") as opened:
        yield opened


def only_run(folder):
    (run,) = rs.load(folder)
    assert not run.problems
    return run


def frames_of(video):
    with rs.open_video(video) as source:
        return np.array(list(source))


@pytest.mark.parametrize("kind", LOCAL_KINDS)
def test_rollscope_reads_what_was_logged(kind, tmp_path):
    log_everything(kind, tmp_path)


@pytest.mark.parametrize("kind", LOCAL_KINDS)
def test_points_show_before_the_logger_is_closed(kind, tmp_path):
    with rs.get_logger(kind, tmp_path, "run") as logger:
        logger.log_scalar("loss", 0.1)
        assert only_run(tmp_path).series["loss"].values.tolist() == [0.1]


@pytest.mark.parametrize("kind", LOCAL_KINDS)
def test_a_second_logger_adds_to_the_run(kind, tmp_path):
    for step in (1, 2):
        with rs.get_logger(kind, tmp_path, "run") as logger:
            logger.log_scalar("loss", step, step)
            logger.log_hparams({f"key{step}": step})
    run = only_run(tmp_path)
    assert run.series["loss"].steps.tolist() == [1, 2]
    assert run.hparams == {"key1": 1, "key2": 2}


@pytest.mark.parametrize("kind", LOCAL_KINDS)
@pytest.mark.parametrize("name", ["../../../out", "a/../../../../out", "..\\out", "{root}/out", "", "a//b", "a\0", 3])
def test_no_name_leaves_the_log_folder(kind, name, tmp_path):
    name = name.format(root=tmp_path) if isinstance(name, str) else name
    with pytest.raises(rs.InputError, match="no valid experiment name"):
        rs.get_logger(kind, tmp_path / "a/b/logs", name)
    with rs.get_logger(kind, tmp_path / "logs", "run") as logger:
        for log, value in [(logger.log_scalar, 1), (logger.log_video, as_video(numbered_frames(1)))]:
            with pytest.raises(rs.InputError, match="no valid name"):
                log(name, value)
    assert [path.name for path in tmp_path.iterdir()] == ["logs"]


@pytest.mark.parametrize(
    "convert",
    [
        lambda video: video,
        lambda video: video[None],
        lambda video: video[:, :1],
        lambda video: video / 255,
        lambda video: video.astype(np.float32),
        lambda video: video.astype(np.int64),
        lambda video: torch.tensor(video / 255, dtype=torch.bfloat16, requires_grad=True),
    ],
)
def test_a_video_may_come_in_many_forms(convert, tmp_path):
    levels = np.array([0, 100, 255], np.uint8)
    with rs.get_logger("tensorboard", tmp_path, "run") as logger:
        logger.log_video("clip", convert(np.broadcast_to(levels[:, None, None, None], (3, 3, 4, 6))))
    frames = frames_of(only_run(tmp_path).videos[0])
    assert frames.shape == (3, 4, 6, 3)
    np.testing.assert_allclose(frames[:, 0, 0], np.repeat(levels[:, None], 3, axis=1), atol=1)


def test_a_batch_is_tiled_and_repeated_frames_are_kept(tmp_path):
    clips = np.broadcast_to(np.array([10, 20, 30], np.uint8).reshape(3, 1, 1, 1, 1), (3, 5, 1, 4, 6))
    with rs.get_logger("tensorboard", tmp_path, "run") as logger:
        logger.log_video("clip", clips)
    assert frames_of(only_run(tmp_path).videos[0])[:, ::4, ::6, 0].tolist() == [[[10, 20], [30, 0]]] * 5


@pytest.mark.parametrize("video_format", ["pt", "memmap", "mp4"])
def test_streamed_frames_are_logged_in_order(video_format, tmp_path):
    with rs.get_logger("csv", tmp_path, "run", video_format=video_format) as logger:
        logger.log_frames("clip", iter(numbered_frames(4)))
    assert [number_in(frame) for frame in frames_of(only_run(tmp_path).videos[0])] == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda logger: logger.log_video("v", np.zeros((4, 2, 8, 8))), "1 or 3 channels"),
        (lambda logger: logger.log_video("v", np.zeros((4, 8, 8, 3))), r"not \(4, 8, 8, 3\)"),
        (lambda logger: logger.log_video("v", np.zeros((3, 8, 8))), r"\(T, C, H, W\)"),
        (lambda logger: logger.log_video("v", np.zeros((0, 3, 8, 8))), "is empty"),
        (lambda logger: logger.log_video("v", np.zeros((1, 3, 8, 8)), fps=0), "fps must"),
        (lambda logger: logger.log_scalar("s", [1, 2]), "one number"),
        (lambda logger: logger.log_scalar("s", "0.5"), "must hold numbers"),
        (lambda logger: logger.log_scalar("s", None), "must hold numbers"),
        (lambda logger: logger.log_scalar("s", 1, step=0.5), "whole number"),
        (lambda logger: logger.log_scalar("s", 1, step=math.nan), "whole number"),
        (lambda logger: logger.log_scalar("s", 1, step=2**63), "whole number"),
        (lambda logger: logger.log_histogram("h", [1], bins=0), "cannot make the histogram"),
        (lambda logger: logger.log_hparams([1]), "must be a mapping"),
        (lambda logger: (logger.close(), logger.log_scalar("s", 1)), "is closed"),
    ],
)
def test_mistakes_are_named_and_write_nothing(logger, tmp_path, mistake, message):
    with pytest.raises(rs.InputError, match=message):
        mistake(logger)
    run = only_run(tmp_path)
    assert not any([run.series, run.videos, run.histograms, run.hparams])


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("neptune", {}, "choose from " + ", ".join(LOGGER_KINDS)),
        ("csv", {"video_format": "avi"}, "pt, memmap, mp4"),
        ("tensorboard", {"colour": 1}, "tensorboard logger .* 'colour'"),
        ("rollscope", {"step_unit": "years"}, "env_step"),
    ],
)
def test_a_bad_kind_or_option_writes_nothing(kind, options, message, tmp_path):
    with pytest.raises(rs.InputError, match=message):
        rs.get_logger(kind, tmp_path, "run", **options)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["wandb", "mlflow"])
def test_a_missing_extra_says_what_to_install(kind, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, kind, None)
    with pytest.raises(ImportError, match=rf"pip install .*\[{kind}\]"):
        rs.get_logger(kind, tmp_path, "run")


def test_hparams_may_be_a_dataclass_or_a_namespace(logger, tmp_path):
    @dataclasses.dataclass
    class Settings:
        lr: np.float32
        arguments: argparse.Namespace

    logger.log_hparams(Settings(np.float32(0.5), argparse.Namespace(out=Path("here"), sizes=np.array([1, 2]))))
    assert only_run(tmp_path).hparams == {"lr": 0.5, "arguments.out": "here", "arguments.sizes": [1, 2]}


def test_threads_may_share_a_logger(logger, tmp_path):
    def log(name):
        for value in range(500):
            logger.log_scalar(name, value)

    threads = [threading.Thread(target=log, args=[name]) for name in "abc"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for name in "abc":
        series = only_run(tmp_path).series[name]
        assert series.steps.tolist() == series.values.tolist() == list(range(500))


def test_a_step_unit_holds_for_curves_and_videos(tmp_path):
    with rs.get_logger("rollscope", tmp_path, "run", step_unit="episode") as logger:
        logger.log_scalar("return", 1)
        logger.log_video("eval", as_video(numbered_frames(1)))
    run = only_run(tmp_path)
    assert run.series["return"].step_unit == run.videos[0].step_unit == "episode"
    with pytest.raises(rs.InputError, match="do not count env_step"):
        rs.get_logger("rollscope", tmp_path, "run", step_unit="env_step")


def test_a_trained_run_is_left_alone(tmp_path):
    class Idle(rs.Trainable):
        def step(self):
            return {"loss": 1}

    (run,) = rs.run(Idle, name="exp", stop={"training_iteration": 1}, storage_path=tmp_path)
    with pytest.raises(rs.InputError, match="Rollscope trained"):
        rs.get_logger("rollscope", run.path.parent, run.path.name)


def test_two_loggers_cannot_write_one_run(logger, tmp_path):
    with pytest.raises(rs.InputError, match="is writing"):
        rs.get_logger("rollscope", tmp_path, "run")


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("assert not {'torch', 'pandas', 'tensorboard'} & set(sys.modules)", "finished"),
        ("1 / 0", "failed"),
        pytest.param(
            "os.kill(os.getpid(), 9)",
            "interrupted",
            marks=pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL"),
        ),
    ],
)
def test_a_script_that_never_closes_its_logger_loses_nothing(ending, status, tmp_path):
    script = f"import os, sys, rollscope; rollscope.get_logger('rollscope', '.', 'run').log_scalar('a', 2); {ending}"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=False)
    run = only_run(tmp_path)
    assert (run.status, run.series["a"].values.tolist()) == (status, [2])
    assert ("ZeroDivisionError" in (run.error or "")) == (status == "failed")
