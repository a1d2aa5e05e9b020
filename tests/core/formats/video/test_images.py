import struct
import zlib

import numpy as np
import pytest
from PIL import Image as Picture
from PIL import ImageOps

from rollscope.core.base.errors import UnreadableError
from rollscope.core.formats.video.images import read_image
from rollscope.core.formats.video.opening import open_video
from rollscope.core.formats.video.writing import encode_png, write_video
from rollscope.core.runs import Image

PIXELS = np.random.default_rng(0).integers(256, size=(5, 7, 3), dtype=np.uint8)


@pytest.mark.parametrize("mode", ["RGB", "L", "P", "LA", "1"])
def test_every_exif_orientation_is_shown_as_pillow_shows_it(tmp_path, mode):
    for orientation in range(10):
        (exif := Picture.Exif())[0x0112] = orientation
        Picture.fromarray(PIXELS).convert(mode).save(path := tmp_path / "photo.png", exif=exif)
        with Picture.open(path) as picture:
            expected = ImageOps.exif_transpose(picture).convert("RGB")
        assert np.array_equal(read_image(Image(path, "photo", 0)), expected)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".gif", ".bmp", ".webp"])
def test_each_listed_format_is_read(tmp_path, suffix):
    Picture.fromarray(PIXELS).save(path := tmp_path / f"still{suffix}")
    with Picture.open(path) as picture:
        assert np.array_equal(read_image(Image(path, "still", 0)), picture.convert("RGB"))


@pytest.mark.parametrize("kind", ["TIFF", "EPS"])
def test_no_other_format_is_tried(tmp_path, kind):
    Picture.fromarray(PIXELS).save(path := tmp_path / "still.png", kind)
    with pytest.raises(UnreadableError, match="is no PNG, JPEG, GIF, BMP or WebP"):
        read_image(Image(path, "still", 0))


def test_sixteen_bits_are_scaled_and_not_clipped(tmp_path):
    Picture.fromarray(np.array([[0, 0x8000, 0xFFFF]], np.uint16)).save(path := tmp_path / "depth.png")
    assert read_image(Image(path, "depth", 0)).tolist() == [[[0] * 3, [128] * 3, [255] * 3]]


@pytest.mark.parametrize("side", [9000, 12_000, 100_000])
def test_a_size_past_the_limit_is_refused_from_the_header(tmp_path, side):
    png = encode_png(PIXELS)
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    (path := tmp_path / "huge.png").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    with pytest.raises(UnreadableError, match=r"huge\.png: .*limit"):
        read_image(Image(path, "huge", 0))


@pytest.mark.parametrize("size", [(1, 1), (3, 4), (40, 50)])
def test_a_gifs_frames_keep_their_own_palettes_of_any_size(tmp_path, size):
    random = np.random.default_rng(0)
    palettes = [random.integers(256, size=(colours, 3), dtype=np.uint8) for colours in (1, 256, 2, 5, 1, 129)]
    frames = [palette[random.integers(len(palette), size=size)] for palette in palettes]
    write_video(path := tmp_path / "clip.gif", frames, fps=25)
    with open_video(path) as video:
        assert np.array_equal(list(video), frames)
        assert video.durations == pytest.approx([0.04] * len(frames))
    assert path.read_bytes().count(b"NETSCAPE") == 1
