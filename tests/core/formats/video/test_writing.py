import io

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

from rollscope.core.base.errors import InputError
from rollscope.core.base.progress import CancelledError, Progress
from rollscope.core.formats.video.opening import open_video
from rollscope.core.formats.video.writing import encode_gif, export_frames, video_writer, write_png, write_video
from support.clips import number_in, numbered_frame, numbered_frames, write_clip

BOTH = pytest.mark.parametrize("suffix", [".mp4", ".gif"])


@BOTH
@pytest.mark.parametrize("size", [(48, 64), (75, 101), (401, 333), (400, 600)])
def test_frames_come_back_in_order_at_their_size(tmp_path, suffix, size):
    write_video(path := tmp_path / f"clip{suffix}", iter(numbered_frames(6, *size)), fps=25)
    with open_video(path) as video:
        assert [number_in(frame) for frame in video] == list(range(6))
        assert (video.height, video.width, video.fps) == (*size, 25)


@BOTH
def test_one_frame_of_one_pixel_is_a_video(tmp_path, suffix):
    write_video(path := tmp_path / f"clip{suffix}", [np.full((1, 1, 3), 200, np.uint8)])
    with open_video(path) as video:
        assert np.array(list(video)) == pytest.approx(np.full((1, 1, 1, 3), 200), abs=2)


def test_an_mp4_has_a_keyframe_every_15_frames(tmp_path):
    write_video(tmp_path / "still.mp4", [numbered_frame(7)] * 50)
    with av.open(str(tmp_path / "still.mp4")) as container:
        keyframes = [index for index, frame in enumerate(container.decode(video=0)) if frame.key_frame]
    assert keyframes[0] == 0
    assert max(np.diff([*keyframes, 50])) <= 15


def test_an_mp4_says_how_its_colours_are_coded(tmp_path):
    write_video(tmp_path / "red.mp4", [np.full((16, 16, 3), (200, 40, 30), np.uint8)])
    with av.open(str(tmp_path / "red.mp4")) as container:
        frame = next(container.decode(video=0))
    assert frame.colorspace == 6  # BT.601, whose weights are these
    assert frame.to_ndarray()[0, 0] == pytest.approx(16 + (0.299 * 200 + 0.587 * 40 + 0.114 * 30) * 219 / 255, abs=1)


def test_single_pixels_keep_their_colour_in_a_small_mp4(tmp_path):
    colours = np.array([[255, 0, 0], [0, 255, 0], [0, 0, 255], [20, 20, 20]], np.uint8)
    frames = colours[np.random.default_rng(0).integers(4, size=(5, 16, 16))]
    write_video(tmp_path / "art.mp4", frames)
    with open_video(tmp_path / "art.mp4") as video:
        assert np.abs(np.array(list(video), int) - frames).max() < 24


def test_pillow_reads_our_gif_exactly_with_its_repeats_and_without_drift():
    frames = np.repeat(np.random.default_rng(0).integers(256, size=(15, 9, 11, 3), dtype=np.uint8), 2, axis=0)
    with Image.open(io.BytesIO(encode_gif(frames, fps=30))) as gif:
        read = [(np.array(frame.convert("RGB")), frame.info["duration"]) for frame in ImageSequence.Iterator(gif)]
        assert gif.info["loop"] == 0
    assert np.array_equal([frame for frame, _ in read], frames)
    assert sum(duration for _, duration in read) == 1000


@BOTH
def test_an_exported_range_keeps_its_frames_and_timing(tmp_path, suffix):
    durations, reports = [0.04, 0.5, 0.1, 0.02, 0.3, 0.04], []
    with open_video(write_clip(tmp_path / "source.webm", 6, 33, 45, durations=durations)) as source:
        export_frames(source, range(1, 5), tmp_path / f"part{suffix}", Progress(lambda *now: reports.append(now)))
    with open_video(tmp_path / f"part{suffix}") as part:
        assert [number_in(frame) for frame in part] == [1, 2, 3, 4]
        assert part.durations == pytest.approx(durations[1:5])
    assert reports == [(done, 4) for done in range(4)]


@BOTH
def test_a_cancelled_export_leaves_the_old_file(tmp_path, suffix):
    (path := tmp_path / f"part{suffix}").write_text("old")
    progress = Progress(lambda done, total: done == 3 and progress.cancel())
    with open_video(write_clip(tmp_path / "in" / "source.mp4", 6)) as source, pytest.raises(CancelledError):
        export_frames(source, range(6), path, progress)
    assert {file.name for file in tmp_path.iterdir()} == {"in", path.name}
    assert path.read_text() == "old"


def test_a_video_appears_only_when_whole(tmp_path):
    with video_writer(tmp_path / "clip.mp4") as writer:
        writer.add(numbered_frame(0))
        assert not list(tmp_path.glob("[!.]*"))
    assert [file.name for file in tmp_path.iterdir()] == ["clip.mp4"]


@pytest.mark.parametrize(
    ("name", "frames", "fps", "cause"),
    [
        ("a.avi", [numbered_frame(0)], 30, "must end in .mp4 or .gif"),
        ("a.mp4", [], 30, "at least one frame"),
        ("a.mp4", [numbered_frame(0)], 0, "frame rate"),
        ("a.gif", [numbered_frame(0) / 255], 30, "uint8"),
        ("a.mp4", [numbered_frame(0), numbered_frame(0, 8, 8)], 30, "one size"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(tmp_path, name, frames, fps, cause):
    with pytest.raises(InputError, match=cause):
        write_video(tmp_path / name, frames, fps)
    assert not list(tmp_path.iterdir())


def test_a_png_is_exact(tmp_path):
    frame = np.random.default_rng(0).integers(256, size=(7, 9, 3), dtype=np.uint8)
    write_png(tmp_path / "frame.png", frame)
    with Image.open(tmp_path / "frame.png") as picture:
        assert np.array_equal(picture, frame)
