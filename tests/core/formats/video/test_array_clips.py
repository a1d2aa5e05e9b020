import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from rollscope.core.base.errors import UnreadableError
from rollscope.core.formats.video.opening import open_video, probe_video
from support.clips import numbered_frames

FRAMES = numbered_frames(6, 8, 12)
COLOURED = FRAMES // np.array([1, 2, 5], np.uint8)
CLIP = torch.from_numpy(COLOURED).permute(0, 3, 1, 2)


@pytest.mark.parametrize(
    "tensor",
    [
        CLIP[None].contiguous(),
        CLIP[None],
        torch.cat([CLIP, CLIP])[None, 6:],
        CLIP.reshape(2, 3, 3, 8, 12),
        CLIP,
        torch.from_numpy(COLOURED),
        CLIP[None].long(),
        CLIP[None].float(),
        CLIP[None] / 255,
        CLIP[None].bfloat16(),
    ],
    ids=["plain", "permuted", "offset", "batch", "no batch", "channels last", "int64", "to 255", "to 1", "bfloat16"],
)
def test_a_saved_tensor_plays(tmp_path, tensor):
    torch.save(tensor, tmp_path / "clip.pt")
    with open_video(tmp_path / "clip.pt") as video:
        assert np.array_equal(list(video), COLOURED)


def test_grey_becomes_rgb_and_a_dark_frame_stays_dark(tmp_path):
    clip = torch.tensor([1.0, 200.0, float("nan")]).reshape(1, 3, 1, 1, 1).expand(1, 3, 1, 5, 5)
    torch.save(clip, tmp_path / "clip.pt", _use_new_zipfile_serialization=False)
    with open_video(tmp_path / "clip.pt") as video:
        assert [frame[4, 4].tolist() for frame in video] == [[1] * 3, [200] * 3, [0] * 3]


def test_floats_that_overshoot_one_are_scaled_as_the_loggers_scale_them(tmp_path):
    torch.save(torch.tensor([0.2, 1.9, float("inf")]).reshape(1, 3, 1, 1, 1), tmp_path / "clip.pt")
    with open_video(tmp_path / "clip.pt") as video:
        assert [frame[0, 0, 0] for frame in video] == [51, 255, 255]


def test_a_clip_that_was_overwritten_says_so(tmp_path):
    torch.save(CLIP, tmp_path / "clip.pt")
    with open_video(tmp_path / "clip.pt") as video:
        torch.save(CLIP[:2].contiguous(), tmp_path / "clip.pt")
        with pytest.raises(UnreadableError, match="has changed"):
            video[0]


@pytest.fixture
def memmap(tmp_path):
    CLIP.numpy().tofile(tmp_path / "clip.memmap")
    return tmp_path / "clip.memmap"


@pytest.mark.parametrize("layout", ["1x6x3x8x12", "(6, 3, 8, 12) torch.uint8", "-1 × 3 × 8 × 12 UINT8"])
def test_a_memmap_plays_with_the_users_shape(memmap, layout):
    with open_video(probe_video(memmap, raw_layout=layout)) as video:
        assert np.array_equal(list(video), COLOURED)


def test_a_memmap_plays_with_its_side_file(memmap):
    (CLIP.numpy() / 255).astype(np.float32).tofile(memmap)
    about = {"shape": [1, 6, 3, 8, 12], "dtype": "float32", "fps": 12}
    memmap.with_name("clip.memmap.json").write_text(json.dumps(about))
    with open_video(memmap) as video:
        assert np.array_equal(list(video), COLOURED)
        assert video.fps == 12


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        (None, "does not store its shape"),
        ("big", "is no shape"),
        ("7x3x8x12", "takes 2,016 bytes, but it has 1,728"),
        ("6x3x8x12 object", "type object"),
        ("6x288", "is not frames x channels"),
    ],
)
def test_a_wrong_shape_gets_its_cause(memmap, layout, cause):
    with pytest.raises(UnreadableError, match=cause):
        open_video(replace(probe_video(memmap, raw_layout="6x3x8x12"), raw_layout=layout))
