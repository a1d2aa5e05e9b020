"""Any player shows our videos, and we show others' videos as a player does."""

import struct

import av
import numpy as np
import pytest
from PIL import Image

import rollscope
from rollscope.core.formats.video.images import read_image
from rollscope.core.formats.video.opening import open_video, probe_video, survey_video
from rollscope.core.formats.video.writing import export_frames, write_video
from rollscope.core.runs import Image as LoggedImage
from support.clips import number_in, numbered_frames, write_clip

COLOURS = np.array([[255, 0, 0], [0, 255, 0], [0, 0, 255], [20, 20, 20]], np.uint8)


def pixel_art(count, height, width):
    return COLOURS[np.random.default_rng(0).integers(4, size=(count, height, width))]


def played(path):
    """As a player decodes it from the start, and what it must support for that."""
    with av.open(str(path)) as container:
        decoder = container.streams.video[0].codec_context
        frames = np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])
        return frames, (decoder.profile, decoder.pix_fmt)


@pytest.mark.parametrize(("size", "factor"), [((210, 160), 2), ((84, 84), 4), ((75, 101), 4), ((7, 7), 46)])
def test_small_frames_are_420_with_every_pixel_sharp(tmp_path, size, factor):
    frames = pixel_art(2, *size)
    write_video(path := tmp_path / "art.mp4", frames)
    shown, needs = played(path)
    assert needs == ("High", "yuv420p")
    assert np.abs(shown.astype(int) - frames.repeat(factor, axis=1).repeat(factor, axis=2)).max() < 24
    with open_video(path) as video:
        assert np.abs(np.array(list(video), int) - frames).max() < 24


@pytest.mark.parametrize(
    ("size", "stored"), [((401, 333), (402, 334)), ((400, 600), (400, 600)), ((5, 2101), (6, 2102))]
)
def test_large_frames_are_420_and_come_back_at_their_size(tmp_path, size, stored):
    frames = numbered_frames(3, *size)
    write_video(path := tmp_path / "large.mp4", frames)
    shown, needs = played(path)
    assert (shown.shape[1:3], needs) == (stored, ("High", "yuv420p"))
    with open_video(path) as video:
        assert np.abs(np.array(list(video), int) - frames).mean() < 2


def test_an_export_of_a_444_episode_is_420(tmp_path):
    write_video(own := tmp_path / "own.mp4", pixel_art(2, 21, 16), portable=False)
    assert played(own)[0].shape == (2, 21, 16, 3)
    with open_video(own) as source:
        export_frames(source, range(2), tmp_path / "out.mp4")
    assert played(tmp_path / "out.mp4")[1] == ("High", "yuv420p")


def test_a_logger_hands_over_420_which_we_list_at_its_own_size(tmp_path):
    with rollscope.get_logger("csv", tmp_path, "run", video_format="mp4") as logger:
        logger.log_video("eval", pixel_art(3, 21, 15).transpose(0, 3, 1, 2), step=1)
    listed = probe_video(path := tmp_path / "run/videos/eval_1.mp4")
    assert (listed.height, listed.width, played(path)[1]) == (21, 15, ("High", "yuv420p"))


def test_a_video_that_another_tool_resized_is_shown_whole_although_it_kept_our_comment(tmp_path):
    write_video(ours := tmp_path / "ours.mp4", pixel_art(1, 21, 16))
    with av.open(str(ours)) as source, av.open(str(tmp_path / "resized.mp4"), "w") as target:
        target.metadata["comment"] = source.metadata["comment"]
        stream = target.add_stream("libx264", 30, height=100, width=80)
        target.mux([*stream.encode(next(source.decode(video=0)).reformat(80, 100)), *stream.encode()])
    with open_video(tmp_path / "resized.mp4") as video:
        assert video[0].shape == (100, 80, 3)


def set_track_matrix(path, a, b, c, d):
    data = bytearray(path.read_bytes())
    matrix_at = data.rindex(b"tkhd") + 44
    struct.pack_into(">5i", data, matrix_at, a << 16, b << 16, 0, c << 16, d << 16)
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("matrix", "turn"),
    [
        ((0, 1, -1, 0), Image.Transpose.ROTATE_270),  # a phone held upright: clockwise
        ((0, -1, 1, 0), Image.Transpose.ROTATE_90),
        ((-1, 0, 0, -1), Image.Transpose.ROTATE_180),
        ((-1, 0, 0, 1), Image.Transpose.FLIP_LEFT_RIGHT),
        ((1, 0, 0, -1), Image.Transpose.FLIP_TOP_BOTTOM),
        ((0, 1, 1, 0), Image.Transpose.TRANSPOSE),
        ((0, -1, -1, 0), Image.Transpose.TRANSVERSE),
    ],
)
def test_a_video_is_turned_and_mirrored_as_its_track_says(tmp_path, matrix, turn):
    path = write_clip(tmp_path / "phone.mp4", 20, b_frames=2)
    expected = [np.asarray(Image.fromarray(frame).transpose(turn)) for frame in played(path)[0]]
    set_track_matrix(path, *matrix)
    listed = probe_video(path)
    assert (listed.frames, listed.height, listed.width) == (20, *expected[0].shape[:2])
    with open_video(path) as video:
        assert all(np.array_equal(video[index], expected[index]) for index in reversed(range(20)))


def test_a_photo_is_turned_as_its_exif_says(tmp_path):
    picture, exif = Image.fromarray(pixel_art(1, 2, 3)[0]), Image.Exif()
    exif[0x0112] = 6  # clockwise
    picture.save(path := tmp_path / "photo.png", exif=exif)
    assert np.array_equal(read_image(LoggedImage(path, "photo", 0)), np.rot90(picture, -1))


def write_moving_clip(path, tuning):
    """Noise that drifts, so that a frame decoded without its references is plainly wrong."""
    scene = np.random.default_rng(0).integers(256, size=(64, 200, 3), dtype=np.uint8)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, {"preset": "veryfast", "x264-params": tuning}, height=64, width=96)
        for index in range(50):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(scene[:, index : index + 96].copy(), "rgb24")))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize("b_frames", [0, 2])
def test_seeking_in_intra_refresh_h264_gives_the_frames_that_playing_does(tmp_path, suffix, b_frames):
    path = write_moving_clip(tmp_path / f"stream{suffix}", f"intra-refresh=1:keyint=10:scenecut=0:bframes={b_frames}")
    expected, _ = played(path)
    with open_video(path, cache_bytes=0) as video:
        assert len(video) == len(expected) == 50
        assert all(np.array_equal(video[index], expected[index]) for index in range(49, -1, -3))


@pytest.mark.parametrize("b_frames", [0, 3])
def test_whole_pictures_stay_places_to_seek_to_in_closed_and_open_groups(tmp_path, b_frames):
    with open_video(write_clip(tmp_path / "clip.mp4", 40, keyframe_every=10, b_frames=b_frames)) as video:
        assert list(video.index.keyframes) == [0, 10, 20, 30]
        assert number_in(video[31]) == 31


@pytest.mark.parametrize("suffix", [".mkv", ".webm"])
def test_a_cut_matroska_file_is_known_to_end_early(tmp_path, suffix):
    path = write_clip(tmp_path / f"clip{suffix}", 40)
    assert not survey_video(path, None, None)[1]
    path.write_bytes(path.read_bytes()[:-400])
    video, ends_early = survey_video(path, None, None)
    assert (0 < video.frames < 40, ends_early) == (True, True)
    assert not survey_video(write_clip(tmp_path / f"stream{suffix}", 40, live="1"), None, None)[1]
