"""Each backend's own library reads what was logged."""

import io
import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
import pytest
import torch
from PIL import Image

import rollscope as rs
from rollscope.core.recording.event_writer import EventWriter
from support.clips import numbered_frames
from support.logged import FPS, FRAMES, LOSSES, as_video, log_everything


def accumulated(folder):
    from tensorboard.backend.event_processing.event_accumulator import STORE_EVERYTHING_SIZE_GUIDANCE, EventAccumulator

    return EventAccumulator(str(folder), STORE_EVERYTHING_SIZE_GUIDANCE).Reload()


def frames_and_rate(path):
    with av.open(path) as container:
        assert container.streams.video[0].codec_context.pix_fmt == "yuv420p"  # all that most browsers play
        return len(list(container.decode(video=0))), container.streams.video[0].average_rate


@pytest.mark.parametrize("kind", ["tensorboard", "rollscope"])
def test_tensorboard_reads_scalars_and_histograms(kind, tmp_path):
    events = accumulated(log_everything(kind, tmp_path).path)
    points = events.Scalars("train/loss")
    assert [point.step for point in points] == list(LOSSES)
    np.testing.assert_allclose([point.value for point in points], list(LOSSES.values()), rtol=1e-6)
    (histogram,) = events.Histograms("weights")
    assert (histogram.histogram_value.bucket_limit, histogram.histogram_value.bucket) == ([1, 2, 3, 4], [1, 2, 0, 1])


def test_tensorboard_reads_videos_and_hparams(tmp_path):
    from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data

    events = accumulated(log_everything("tensorboard", tmp_path).path)
    (video,) = events.Images("eval/video")
    gif = Image.open(io.BytesIO(video.encoded_image_string))
    assert (video.step, video.height, video.width) == (15, 48, 64)
    assert (gif.format, gif.n_frames, gif.info["duration"]) == ("GIF", FRAMES, 1000 / FPS)
    (content,) = events.PluginTagToContent("hparams").values()
    hparams = parse_session_start_info_plugin_data(content).hparams
    assert hparams["lr"].number_value == 3e-4
    assert hparams["anneal"].bool_value
    assert hparams["model.betas"].string_value == "[0.9, 0.999]"


def test_tensorboard_reads_images_text_and_restarts(tmp_path):
    frame = numbered_frames(1)[0]
    with EventWriter(tmp_path) as first:
        for step in (1, 2, 3):
            first.add_scalar("loss", 1, step)
    with EventWriter(tmp_path) as second:
        second.add_restart(2)
        second.add_scalar("loss", 5, 2)
        second.add_image("still", frame, 2)
        second.add_text("note", "größe", 2)
    assert first.path.name < second.path.name
    events = accumulated(tmp_path)
    assert [(point.step, point.value) for point in events.Scalars("loss")] == [(1, 1), (2, 5)]
    np.testing.assert_array_equal(Image.open(io.BytesIO(events.Images("still")[0].encoded_image_string)), frame)
    assert events.Tensors("note/text_summary")[0].tensor_proto.string_val == ["größe".encode()]


def test_csv_has_torchrls_bytes(tmp_path):
    folder = log_everything("csv", tmp_path).path
    video = torch.tensor(np.ascontiguousarray(as_video(numbered_frames(FRAMES))[None]))
    torch.save(video, tmp_path / "video_15.pt")
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    hparams = b"anneal: True\nlr: 0.0003\nmodel: {'hidden': [64, 64], 'betas': (0.9, 0.999)}\nnote: a: b"
    assert set(files) > {"videos/counted_0.pt", "videos/counted_1.pt"}
    assert {name: data for name, data in files.items() if "counted" not in name} == {
        "scalars/train/loss.csv": b"10,0.1\n20,nan\n3000000000,-inf\n",
        "scalars/größe.csv": b"0,2.0\n1,2.0\n2,2.0\n",
        "texts/hparams0.txt": hparams,
        "videos/eval/video_15.pt": (tmp_path / "video_15.pt").read_bytes(),
    }


def test_csv_counts_and_spells_steps_as_torchrl_does(tmp_path):
    with rs.get_logger("csv", tmp_path, "run") as logger:
        logger.log_scalar("a", 1, step=1000.0)
        logger.log_scalar("a", True)
    assert (tmp_path / "run/scalars/a.csv").read_text() == "1000.0,1.0\n1,1.0\n"


def test_a_memmap_is_the_bare_array_beside_its_shape(tmp_path):
    path = log_everything("csv", tmp_path, video_format="memmap").path / "videos/eval/video_15.memmap"
    assert path.read_bytes() == as_video(numbered_frames(FRAMES)).tobytes()
    side = json.loads(Path(f"{path}.json").read_text())
    assert side == {"shape": [1, FRAMES, 3, 48, 64], "dtype": "uint8", "fps": FPS}


def test_csv_joins_a_batch_end_to_end_in_an_mp4(tmp_path):
    folder = log_everything("csv", tmp_path, video_format="mp4").path
    with rs.get_logger("csv", tmp_path, "trial", video_format="mp4") as logger:
        logger.log_video("batch", torch.zeros(3, 4, 1, 9, 11), fps=12)
    assert frames_and_rate(folder / "videos/batch_0.mp4") == (12, 12)


@pytest.fixture
def wandb(tmp_path_factory, monkeypatch):
    import wandb

    for kind in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"WANDB_{kind}_DIR", str(tmp_path_factory.mktemp("wandb")))
    yield wandb
    wandb.teardown()


def test_wandb_reads_its_run(wandb, tmp_path):
    run = log_everything("wandb", tmp_path, offline=True, project="tests")
    assert run.status == "finished"

    def ask(*question):
        command = [sys.executable, "-m", "wandb", "leet", *question, str(run.path)]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    history = ask("history", "--keys", "train/loss")
    axis = history["axes"]["train/loss"]
    np.testing.assert_equal({row[axis]: float(row["train/loss"]) for row in history["rows"]}, LOSSES)
    about = ask("summary")
    assert (about["name"], about["project"], about["config"]["model"]["hidden"]) == ("trial", "tests", [64, 64])
    assert about["summary"]["weights"]["values"] == [1, 2, 0, 1]
    assert frames_and_rate(run.path / "files" / about["summary"]["eval/video"]["path"]) == (FRAMES, FPS)


def test_wandb_keeps_a_nested_axis_and_tells_ctrl_c_from_a_failure(wandb, tmp_path):
    with suppress(KeyboardInterrupt), rs.get_logger("wandb", tmp_path, "trial", offline=True) as logger:
        logger._run.define_metric("eval.score", step_metric="eval.frames")
        logger._run.log({"eval": {"frames": 500, "score": 1}})
        raise KeyboardInterrupt
    (run,) = rs.load(tmp_path)
    assert (run.status, run.series["eval/score"].steps.tolist()) == ("stopped", [500])


@pytest.mark.slow
def test_mlflow_reads_its_run(tmp_path, monkeypatch):
    import mlflow

    monkeypatch.chdir(tmp_path)
    store = tmp_path / "my logs"
    assert log_everything("mlflow", store).status == "finished"
    assert list(tmp_path.iterdir()) == [store]
    client = mlflow.MlflowClient(f"sqlite:///{store}/mlflow.db")
    experiments = [client.get_experiment_by_name("trial").experiment_id]
    (run,) = client.search_runs(experiments)
    assert run.data.params["model.betas"] == "(0.9, 0.999)"
    points = client.get_metric_history(run.info.run_id, "train/loss")
    assert (sorted(point.step for point in points), points[0].value) == (list(LOSSES), 0.1)
    video = client.download_artifacts(run.info.run_id, "videos/eval/video_step_0015.mp4", str(tmp_path))
    assert frames_and_rate(video) == (FRAMES, FPS)

    logger = rs.get_logger("mlflow", store, "trial", run_name="second", tags={"seed": 3})
    logger.log_scalar("..reward (raw)", 1)
    logger.log_hparams({"lr": 1})
    with pytest.raises(rs.InputError, match="cannot change the hparam 'lr'"), logger:
        logger.log_hparams({"lr": 2})
    (second,) = client.search_runs(experiments, "run_name = 'second'")
    assert (second.info.status, second.data.metrics) == ("FAILED", {"_reward _raw_": 1})
    assert second.data.tags["seed"] == "3"


def test_mlflow_refuses_a_folder_that_its_address_would_misspell(tmp_path):
    with pytest.raises(rs.InputError, match="choose another folder"):
        rs.get_logger("mlflow", tmp_path / "why?", "trial")
    assert not any(tmp_path.iterdir())
