"""Still pictures."""

import io

import numpy as np

from ...base.errors import UnreadableError
from ...runs import Image
from ..fileio.byte_range import ByteRange
from ..fileio.damage import blaming
from .source import LARGEST_FRAME_PIXELS, Frame, check_frame_size

# Some of Pillow's other formats start outside programs.
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "WEBP")


def read_image(image: Image) -> Frame:
    import PIL.Image
    import PIL.ImageOps

    with blaming(image.file):
        start, end = image.byte_range or (0, image.file.stat().st_size)
        data = ByteRange(image.file, start, end - start).read()
        try:
            with PIL.Image.open(io.BytesIO(data), formats=_FORMATS) as picture:
                check_frame_size(picture.height, picture.width)
                PIL.ImageOps.exif_transpose(picture, in_place=True)
                if picture.mode == "I;16":
                    return np.repeat((np.asarray(picture) >> 8).astype(np.uint8)[..., None], 3, axis=2)
                return np.array(picture.convert("RGBA").convert("RGB"))
        except (PIL.Image.DecompressionBombError, PIL.Image.DecompressionBombWarning) as error:
            raise UnreadableError(f"the picture is past the limit of {LARGEST_FRAME_PIXELS:,} pixels") from error
        except (OSError, SyntaxError) as error:
            raise UnreadableError("the picture is damaged, or is no PNG, JPEG, GIF, BMP or WebP") from error
