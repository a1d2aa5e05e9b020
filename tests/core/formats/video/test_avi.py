import av
import pytest

from rollscope.core.formats.video.opening import open_video
from support.clips import number_in, numbered_frames
from support.live import Live, age

COUNT = 40


def write_avi(path, codec, pixels="yuv420p", **options):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 20, options)
        stream.height, stream.width, stream.pix_fmt = 48, 64, pixels
        for frame in numbered_frames(COUNT):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("codec", "options"),
    [
        ("mjpeg", {"pixels": "yuvj420p"}),
        ("rawvideo", {"pixels": "bgr24"}),
        ("mpeg4", {"g": "12"}),
        ("mpeg4", {"g": "12", "bf": "2"}),
        ("libx264", {"x264-params": "keyint=12:scenecut=0:bframes=0"}),
        ("libx264", {"x264-params": "keyint=12:scenecut=0:bframes=3:b-adapt=0"}),
    ],
)
def test_each_frame_is_exact_in_any_order(tmp_path, codec, options):
    path = write_avi(tmp_path / "eval-episode-4.avi", codec, **options)
    (video,) = Live(tmp_path).run().videos
    assert (video.step, video.frames, video.fps) == (4, COUNT, pytest.approx(20))
    order = [39, 0, 13, 12, 11, 25, 24, 38, *range(COUNT)]
    with open_video(path, cache_bytes=0) as frames:
        assert [number_in(frames[index]) for index in order] == order


def test_one_that_was_cut_short_plays_as_far_as_it_goes(tmp_path):
    path = write_avi(tmp_path / "clip.avi", "mjpeg", "yuvj420p")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    age(tmp_path)
    run = Live(tmp_path).run()
    assert 0 < run.videos[0].frames < COUNT
    assert "ends early" in run.problems[0].message
