"""One of everything that a logger takes."""

import math

import numpy as np
import pytest
import torch

import rollscope as rs

from .clips import number_in, numbered_frames

HPARAMS = {"lr": 3e-4, "note": "a: b", "anneal": True, "model": {"hidden": [64, 64], "betas": (0.9, 0.999)}}
LOSSES = {10: 0.1, 20: math.nan, 3_000_000_000: -math.inf}
FRAMES, FPS = 5, 10


def as_video(frames):
    return np.stack(frames).transpose(0, 3, 1, 2)


def log_everything(kind, folder, **options):
    """Also checks that `rollscope.load` reads it all back."""
    has_histograms = kind not in ("csv", "mlflow")
    with rs.get_logger(kind, folder, "trial", **options) as logger:
        logger.log_hparams(HPARAMS)
        for step, loss in LOSSES.items():
            logger.log_scalar("train/loss", loss, step=np.int64(step))
            logger.log_scalar("größe", torch.tensor([2.0], requires_grad=True))
        logger.log_video("eval/video", torch.tensor(as_video(numbered_frames(FRAMES))), step=15, fps=FPS)
        for _ in range(2):
            logger.log_video("counted", as_video(numbered_frames(2)))
        if has_histograms:
            logger.log_histogram("weights", torch.tensor([0, 1, 1, 4, math.nan]), step=7, bins=4)
        else:
            with pytest.raises(NotImplementedError):
                logger.log_histogram("weights", [1])

    (run,) = rs.load(folder)
    assert not run.problems
    assert "trial" in run.name
    # W&B samples the machine too, if the run lasts long enough.
    assert {tag for tag in run.series if not tag.startswith("system/")} == {"train/loss", "größe"}
    np.testing.assert_equal(run.series["train/loss"].steps, list(LOSSES))
    np.testing.assert_equal(run.series["train/loss"].values, list(LOSSES.values()))
    assert run.series["größe"].steps.tolist() == [0, 1, 2]
    assert run.hparams == {
        "lr": 3e-4,
        "note": "a: b",
        "anneal": True,
        "model.hidden": [64, 64],
        "model.betas": [0.9, 0.999],
    }
    videos = {(video.tag, video.step): video for video in run.videos}
    assert set(videos) == {("eval/video", 15), ("counted", 0), ("counted", 1)}
    with rs.open_video(videos["eval/video", 15]) as source:
        assert [number_in(frame) for frame in source] == list(range(FRAMES))
        if videos["eval/video", 15].file.suffix != ".pt":  # which has no place for a rate
            assert source.fps == pytest.approx(FPS)
    if has_histograms:
        (histogram,) = run.histograms["weights"]
        assert histogram.step == 7
        assert (histogram.edges.tolist(), histogram.counts.tolist()) == ([0, 1, 2, 3, 4], [1, 2, 0, 1])
    return run
