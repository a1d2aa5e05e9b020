"""Reading still pictures."""

import re

import numpy as np

from ...base.errors import UnreadableError
from ...remote.fetching import fetch
from ...runs import Image
from ..fileio.byte_range import ByteRange
from ..fileio.damage import errors_naming
from .orientation import Orientation
from .source import LARGEST_FRAME_PIXELS, Frame, check_frame_size

_SIGNATURES = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|BM|RIFF.{4}WEBP", re.DOTALL)
"""imageio would try all of Pillow's formats, some of which start outside programs."""
_NO_PICTURE = "the picture is damaged, or is no PNG, JPEG, GIF, BMP or WebP"


def read_image(image: Image) -> Frame:
    """The picture upright and in RGB. Of an animation, its first frame."""
    with errors_naming(image.file):
        start, end = image.byte_range or (0, fetch(image.file).stat().st_size)
        return decode_image(ByteRange(image.file, start, end - start).read())


def decode_image(data: bytes) -> Frame:
    from PIL.Image import DecompressionBombError, DecompressionBombWarning

    if not _SIGNATURES.match(data):
        raise UnreadableError(_NO_PICTURE)
    try:
        return _decode(data)
    except (OSError, SyntaxError) as error:
        if isinstance(error.__cause__, DecompressionBombError | DecompressionBombWarning):
            raise UnreadableError(f"the picture is past the limit of {LARGEST_FRAME_PIXELS:,} pixels") from error
        raise UnreadableError(_NO_PICTURE) from error


def _decode(data: bytes) -> Frame:
    import imageio.v3 as iio
    from imageio.plugins.pillow import PillowPlugin

    with iio.imopen(data, "r", plugin="pillow") as picture:
        assert isinstance(picture, PillowPlugin)
        header = picture.properties(index=0)
        check_frame_size(*header.shape[:2])
        if header.dtype == np.uint16:
            pixels = np.repeat((picture.read(index=0) >> 8).astype(np.uint8)[..., None], 3, axis=2)
        else:
            pixels = picture.read(index=0, mode="RGBA", writeable_output=False)[..., :3]
        # imageio's own `rotate` mirrors the wrong axis of a gray or paletted picture that it made RGB.
        exif_value = picture.metadata(index=0, exclude_applied=False).get("Orientation")
    return np.array(Orientation.of_exif(exif_value).upright(pixels), order="C")
