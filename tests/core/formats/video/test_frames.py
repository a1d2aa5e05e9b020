import random
import struct
import threading

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image as Picture

import rollscope
from rollscope.core.base.errors import IncompleteError, UnreadableError
from rollscope.core.formats.video import encoded
from rollscope.core.formats.video.container import Container
from rollscope.core.formats.video.images import read_image
from rollscope.core.formats.video.opening import open_video, probe_video
from rollscope.core.runs import Image
from support.clips import number_in, numbered_frame, write_clip

COUNT = 40
UNEVEN = [0.1, 0.02, 0.5, 0.04] * 10
CLIPS = {
    "plain.mp4": {},
    "one_keyframe.mp4": {"keyframe_every": 1000, "b_frames": 2},
    "b_frames.mp4": {"keyframe_every": 7, "b_frames": 2},
    "open_groups.mp4": {"keyframe_every": 10, "b_frames": 3},
    "odd.mp4": {"height": 75, "width": 101},
    "uneven.mp4": {"durations": UNEVEN, "b_frames": 2},
    "index_first.mp4": {"movflags": "faststart"},
    "fragments.mp4": {"movflags": "frag_keyframe+empty_moov", "b_frames": 2},
    "b_frames.mkv": {"keyframe_every": 7, "b_frames": 3},
    "plain.webm": {},
    "uneven.webm": {"durations": UNEVEN},
    "uneven.gif": {"durations": UNEVEN, "height": 33, "width": 45},
}


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return {name: write_clip(folder / name, COUNT, **settings) for name, settings in CLIPS.items()}


@pytest.fixture
def decoded(monkeypatch):
    """Grows by one for every frame that a decoder gives."""
    seen, frames = [], Container.frames

    def counting(self, keyframe_time):
        for frame in frames(self, keyframe_time):
            seen.append(frame.pts)
            yield frame

    monkeypatch.setattr(Container, "frames", counting)
    return seen


@pytest.mark.parametrize("cache_bytes", [0, 1 << 26])
@pytest.mark.parametrize("name", CLIPS)
def test_frame_i_is_exactly_frame_i_in_any_order(clips, name, cache_bytes):
    order = [*random.Random(0).sample(range(COUNT), COUNT), *range(COUNT - 1, 25, -1), *range(COUNT)]
    with rollscope.open_video(str(clips[name]), cache_bytes=cache_bytes) as video:
        assert len(video) == COUNT
        assert [number_in(video[index]) for index in order] == order
        assert video[0].shape == (CLIPS[name].get("height", 48), CLIPS[name].get("width", 64), 3)
        assert video[0].dtype == np.uint8
        assert video.durations == pytest.approx(CLIPS[name].get("durations", [1 / 30] * COUNT), abs=1e-3)
        assert probe_video(clips[name]).frames == COUNT


def test_a_video_behaves_as_a_sequence_of_the_callers_own_arrays(clips):
    with open_video(clips["plain.webm"]) as video:
        video[3][:] = 0
        assert [number_in(frame) for frame in video] == list(range(COUNT))
        assert number_in(video[-1]) == number_in(video[np.int64(COUNT - 1)]) == COUNT - 1
        assert video.fps == 30
        with pytest.raises(IndexError, match="frame 40"):
            video[COUNT]
    with pytest.raises(UnreadableError, match="closed"):
        video[0]


def test_frames_are_counted_whatever_the_header_says(tmp_path, clips):
    # An edit list that starts later hides frames which the header still counts.
    data = bytearray(clips["plain.mp4"].read_bytes())
    timescale = struct.unpack_from(">I", data, data.index(b"mdhd") + 16)[0]
    struct.pack_into(">i", data, data.index(b"elst") + 16, timescale * 4 // 30)
    (path := tmp_path / "edited.mp4").write_bytes(data)
    with av.open(str(path)) as container:
        assert container.streams.video[0].frames == COUNT
    with open_video(path, cache_bytes=0) as video:
        assert [number_in(video[index]) for index in reversed(range(len(video)))] == list(range(COUNT - 1, 3, -1))
    assert probe_video(path).frames == COUNT - 4


def test_a_whole_mp4_is_listed_without_reading_its_frames(clips, monkeypatch):
    monkeypatch.delattr(Container, "index")
    listed = [probe_video(clips[name]) for name in ("plain.mp4", "b_frames.mp4", "index_first.mp4")]
    assert {(video.frames, video.fps) for video in listed} == {(COUNT, 30)}


def test_a_film_is_listed_by_its_header(clips, monkeypatch):
    monkeypatch.setattr(encoded, "LARGEST_COUNTED_BYTES", 0)
    monkeypatch.delattr(Container, "index")
    assert [probe_video(clips[name]).frames for name in ("plain.mp4", "plain.webm")] == [COUNT, COUNT]


def test_going_backwards_decodes_each_frame_once(clips, decoded):
    with open_video(clips["one_keyframe.mp4"]) as video:
        assert [number_in(video[index]) for index in reversed(range(COUNT))] == list(reversed(range(COUNT)))
    assert len(decoded) == COUNT


def test_a_full_cache_keeps_the_frames_nearest_to_the_one_in_view(tmp_path, decoded):
    path = write_clip(tmp_path / "long.mp4", 60, height=200, width=300, keyframe_every=1000)
    with open_video(path, cache_bytes=20 * 200 * 300 * 3 // 2) as video:
        for index in range(59, 49, -1):
            video[index]
        assert len(decoded) == 60
        video[39]
        assert len(decoded) == 100


@pytest.mark.parametrize(("direction", "coming"), [(1, range(20, COUNT)), (-1, range(20, -1, -1))])
def test_prefetched_frames_need_no_decoding(clips, decoded, direction, coming):
    with open_video(clips["b_frames.mp4"]) as video:
        while video.prefetch(20, direction):
            pass
        decoded.clear()
        assert [number_in(video[index]) for index in coming] == list(coming)
    assert not decoded


@pytest.mark.parametrize("cache_bytes", [0, 100_000])
def test_prefetching_ends_also_with_a_small_cache(clips, cache_bytes):
    with open_video(clips["one_keyframe.mp4"], cache_bytes=cache_bytes) as video:
        for direction in (-1, 1):
            assert not all(video.prefetch(30, direction) for _ in range(500))


def test_threads_may_share_a_video(clips):
    seen = {}
    with open_video(clips["b_frames.mp4"], cache_bytes=0) as video:
        orders = [tuple(random.Random(seed).sample(range(COUNT), COUNT)) for seed in range(3)]

        def watch(order):
            seen[order] = tuple(number_in(video[index]) for index in order)

        threads = [threading.Thread(target=watch, args=(order,)) for order in orders]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert seen == {order: order for order in orders}


def test_a_gif_with_merged_frames_keeps_its_timing_also_inside_another_file(tmp_path):
    first, *rest = [Picture.fromarray(numbered_frame(number)) for number in (1, 1, 1, 1, 2, 3, 3)]
    first.save(tmp_path / "merged.gif", save_all=True, append_images=rest, duration=50)
    gif = (tmp_path / "merged.gif").read_bytes()
    (log := tmp_path / "log").write_bytes(b"before" + gif + b"after")
    with open_video(probe_video(log, byte_range=(6, 6 + len(gif)))) as video:
        assert np.array_equal(list(video), [numbered_frame(number) for number in (1, 2, 3)])
        assert video.durations == pytest.approx([0.2, 0.05, 0.1])


def test_a_gif_with_no_delays_gets_a_rate(tmp_path):
    with open_video(write_clip(tmp_path / "instant.gif", 5, durations=[0] * 5)) as video:
        assert (len(video), video.fps) == (5, 10)


def test_a_recording_cut_before_its_index_is_incomplete(tmp_path, clips):
    (path := tmp_path / "cut.mp4").write_bytes(clips["plain.mp4"].read_bytes()[:1000])
    with pytest.raises(IncompleteError, match=r"cut\.mp4: .*cut short"):
        open_video(path)


def test_a_playlist_is_not_followed(tmp_path, clips):
    (tmp_path / "other.mp4").write_bytes(clips["plain.mp4"].read_bytes())
    (path := tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(UnreadableError, match="no mp4, WebM, AVI or GIF"):
        open_video(path)


def test_an_enormous_frame_is_refused(tmp_path, clips):
    data = bytearray(clips["uneven.gif"].read_bytes())
    struct.pack_into("<HH", data, 6, 15_000, 15_000)
    (path := tmp_path / "huge.gif").write_bytes(data)
    with pytest.raises(UnreadableError, match="limit"):
        open_video(path)


@given(name=st.sampled_from(["index_first.mp4", "plain.webm", "uneven.gif"]), kept=st.floats(0, 1))
def test_a_cut_clip_is_refused_or_gives_its_first_frames(clips, name, kept):
    data, path = clips[name].read_bytes(), clips[name].with_stem("cut")
    path.write_bytes(data[: int(len(data) * kept)])
    try:
        video = open_video(path)
    except IncompleteError:
        assert kept < 1
    else:
        with video:
            assert [number_in(frame) for frame in video] == list(range(len(video)))


@given(name=st.sampled_from(sorted(CLIPS)), seed=st.integers(0, 1 << 30))
def test_a_damaged_clip_fails_only_with_a_message_that_names_it(clips, name, seed):
    data, path, chance = bytearray(clips[name].read_bytes()), clips[name].with_stem("damaged"), random.Random(seed)
    for _ in range(3):
        data[chance.randrange(len(data))] = chance.randrange(256)
    path.write_bytes(data)
    try:
        with open_video(path) as video:
            outcome = {video[index].shape for index in (-1, 0, len(video) // 2)} == {(video.height, video.width, 3)}
    except UnreadableError as error:
        outcome = str(error).startswith(f"{path}: ")
    assert outcome


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "P"])
def test_an_image_is_read_as_rgb(tmp_path, mode):
    Picture.fromarray(numbered_frame(1234)).convert(mode).save(tmp_path / "still.png")
    png = (tmp_path / "still.png").read_bytes()
    (log := tmp_path / "log").write_bytes(b"xx" + png + b"yy")
    for image in Image(tmp_path / "still.png", "tag", 0), Image(log, "tag", 0, byte_range=(2, 2 + len(png))):
        assert np.array_equal(read_image(image), numbered_frame(1234))
    with pytest.raises(UnreadableError, match="log: the picture is damaged"):
        read_image(Image(log, "tag", 0, byte_range=(2, 60)))


@pytest.mark.parametrize("name", CLIPS)
def test_jumps_leave_out_frames_and_lose_none_even_if_given_up(clips, name, monkeypatch):
    monkeypatch.setattr(encoded, "PREFETCH_FRAMES", 2)
    monkeypatch.setattr(encoded, "APPROACH_S", 0)
    choose = random.Random(0)
    with open_video(clips[name]) as whole, open_video(clips[name], cache_bytes=200_000) as video:
        frames = list(whole)
        for index in choose.choices(range(COUNT), k=60):
            for _ in range(choose.randrange(6)):
                video.approach(index)
            index = max(index - choose.randrange(4), 0)
            assert np.array_equal(video[index], frames[index])
            video.prefetch(index, choose.choice([-1, 1]))


def test_a_jump_in_a_long_clip_shows_ever_nearer_frames_and_decodes_fewer(tmp_path, decoded, monkeypatch):
    monkeypatch.setattr(encoded, "APPROACH_S", 0)
    path = write_clip(tmp_path / "long.mp4", 200, keyframe_every=1000, b_frames=2)
    with open_video(path, cache_bytes=1 << 20) as video:
        shown = []
        while (near := video.approach(180)) is not None:
            shown.append(number_in(near))
        assert shown == sorted(shown)
        assert shown[-1] > 160
        assert number_in(video[180]) == 180
        assert len(decoded) < 130
        assert abs(number_in(video.approach(100)) - 100) <= encoded.KEPT_ON_A_JUMP
