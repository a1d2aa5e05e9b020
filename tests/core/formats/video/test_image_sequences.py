import pytest
from PIL import Image

from rollscope.core.base.errors import UnreadableError
from rollscope.core.formats.video.opening import open_video
from support.clips import number_in, numbered_frame
from support.live import Live, age


def write_frames(folder, name, numbers, **size):
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        Image.fromarray(numbered_frame(number, **size)).save(folder / name.format(number))


def numbers_in(source):
    with open_video(source) as frames:
        return [number_in(frame) for frame in frames]


@pytest.mark.parametrize("name", ["{}.png", "frame_{:04}.jpg", "img{}.BMP"])
def test_a_folder_is_a_video_of_the_run_above_and_grows(tmp_path, name):
    (tmp_path / "log.csv").write_text("step,reward\n1,2\n2,3\n")
    folder = tmp_path / "frames/eval-episode-7"
    write_frames(folder, name, range(4))
    live = Live(tmp_path)
    assert live.run().videos[0].frames == 4
    write_frames(folder, name, range(4, 12))
    (video,) = live.run().videos
    assert (video.file, video.tag, video.step, video.frames, video.width) == (folder, "eval", 7, 12, 64)
    assert numbers_in(video) == numbers_in(folder) == list(range(12))


def test_sequences_that_share_a_folder_are_told_apart_by_name(tmp_path):
    write_frames(tmp_path, "episode3_frame_{}.png", range(5))
    write_frames(tmp_path, "episode4_frame_{}.png", range(10, 14))
    videos = Live(tmp_path).run().videos
    assert {video.step: numbers_in(video) for video in videos} == {3: [0, 1, 2, 3, 4], 4: [10, 11, 12, 13]}
    with pytest.raises(UnreadableError, match=r"several sequences.*episode3_frame_0\.png"):
        open_video(tmp_path)


def test_a_few_figures_beside_a_log_are_no_video(tmp_path):
    (tmp_path / "log.csv").write_text("step,reward\n1,2\n2,3\n")
    write_frames(tmp_path, "figure_{}.png", range(4))
    run = Live(tmp_path).run()
    assert (run.videos, run.problems) == ((), ())


def test_pictures_of_different_sizes_are_refused_by_name(tmp_path):
    (tmp_path / "log.csv").write_text("step,reward\n1,2\n2,3\n")
    write_frames(tmp_path / "shots", "{}.png", range(3))
    write_frames(tmp_path / "shots", "{}.png", [3], width=32)
    age(tmp_path)
    run = Live(tmp_path).run()
    assert not run.videos
    assert "3.png is 32 x 48 and 0.png is 64 x 48" in run.problems[0].message


def test_a_damaged_picture_costs_only_its_frame(tmp_path):
    write_frames(tmp_path, "{}.png", range(5))
    (tmp_path / "4.png").write_bytes(b"\x89PNG")
    with open_video(Live(tmp_path).run().videos[0]) as frames:
        assert number_in(frames[3]) == 3
        with pytest.raises(UnreadableError, match=r"4\.png"):
            frames[4]


def test_an_image_dataset_is_no_runs_of_videos(tmp_path):
    for name in "cats", "dogs":
        write_frames(tmp_path / "pets/train" / name, "{}.png", range(4))
    assert not Live(tmp_path / "pets").runs()
    write_frames(tmp_path / "pets/videos/first", "{}.png", range(4))
    assert [video.file.name for video in Live(tmp_path / "pets").run().videos] == ["first"]


def test_numbered_figures_are_no_video(tmp_path):
    (tmp_path / "log.csv").write_text("step,reward\n1,2\n2,3\n")
    write_frames(tmp_path / "plots", "reward_{}.png", range(3))
    write_frames(tmp_path / "out", "loss_curve_{}.png", range(3))
    write_frames(tmp_path / "figures", "frame_{}.png", range(3))
    assert [video.file.name for video in Live(tmp_path).run().videos] == ["figures"]
