"""The one decoder. A picture is upright RGB, decoded no larger than its user needs."""

import io
import math
import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Self

import cv2
import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from barncount.common.errors import UnreadableError
from barncount.vision.allowance import Allowance
from barncount.vision.arrays import Pixels, Size
from barncount.vision.aspect import pixel_aspect, stretched
from barncount.vision.heif import check_item_names

MAX_PIXELS = 100_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "HEIF")
_DECODING = Allowance(MAX_PIXELS)  # A pixel takes up to 12 bytes meanwhile.
_SIDEWAYS_ORIENTATIONS = (5, 6, 7, 8)
_SQUARE = b"square pixels"
_JPEG_END = b"\xff\xd9"
_TOO_LARGE = f"over the limit of {MAX_PIXELS // 10**6} megapixels"

pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
# Blocks of its usual 16 MB stay with the thread that freed them; these go back to the system.
Image.core.set_block_size(2**26)  # type: ignore[attr-defined]
# Pillow warns from 89 megapixels, below our own limit.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class Picture:
    """An upright picture that decodes itself on demand, reduced by a power of two."""

    def __init__(self, size: Size, decode: Callable[[int], Pixels], aspect: float = 1) -> None:
        self.size = size
        self.true_size = stretched(size, aspect)
        """Its size in square pixels, in which the animals have their real shape."""
        self._decode = decode
        self._reductions: dict[int, Pixels] = {}

    @classmethod
    def open(cls, source: Path | bytes) -> Self:
        """Read the header of an image file, or of its bytes."""
        with _opened(source) as image:
            refuse_oversized(image.size)
            # A PNG is decoded to find its orientation.
            with _DECODING.taking(math.prod(image.size) * (image.format == "PNG")), closing(image):
                size, stated = _upright_size(image), _stated_aspect(image)
            aspect = pixel_aspect(image.size, stated)
            return cls(size, partial(_decode, source), aspect if size == image.size else 1 / aspect)

    @classmethod
    def from_pixels(cls, pixels: Pixels) -> Self:
        if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,) or not pixels.size:
            raise UnreadableError(
                f"pixels must be uint8 RGB rows, not {pixels.dtype} of shape {pixels.shape}"
            )
        return cls((pixels.shape[1], pixels.shape[0]), partial(_reduce, pixels))

    def reduced(self, reduction: int) -> Pixels:
        """The pixels at about 1/reduction of the width and height."""
        if reduction not in self._reductions:
            finer = max((r for r in self._reductions if r < reduction), default=None)
            self._reductions[reduction] = (
                _reduce(self._reductions[finer], reduction // finer)
                if finer
                else self._decode(reduction)
            )
        return self._reductions[reduction]

    def resized(self, size: Size) -> Pixels:
        scale = max(size[0] / self.size[0], size[1] / self.size[1])
        return cv2.resize(self.reduced(reduction_for(scale)), size)


def is_image(path: Path) -> bool:
    """Whether it begins like an image, whatever its name."""
    try:
        Image.open(path, formats=FORMATS).close()
    except Exception as error:
        return not isinstance(error, OSError)  # Pillow knows the format, and dislikes this file.
    return True


def check_header(image: bytes) -> None:
    """Cheaper than `Picture.open`, which must decode a PNG to find its orientation."""
    with _opened(image) as opened:
        refuse_oversized(opened.size)


def is_stored_sideways(path: Path) -> bool:
    with _opened(path) as image:
        return image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS_ORIENTATIONS


def exif_time(path: Path) -> str | None:
    """When it was taken, in ISO 8601, with an offset if the camera wrote one."""
    with _opened(path) as image:
        tags = image.getexif().get_ifd(ExifTags.IFD.Exif)
    names = ("DateTimeOriginal", "SubsecTimeOriginal", "OffsetTimeOriginal")
    taken, fraction, offset = (
        str(tags.get(ExifTags.Base[name], "")).strip("\0 :") for name in names
    )
    return f"{taken.replace(':', '-', 2)}.{fraction or 0}{offset}" if taken else None


def encode_jpeg(pixels: Pixels, *, square: bool = False) -> bytes:
    """`square` says that the pixels are square, even at a size that recorders squeeze to."""
    encoded, image = io.BytesIO(), Image.fromarray(pixels)
    note = _SQUARE if square and pixel_aspect(image.size, None) != 1 else None
    image.save(encoded, "JPEG", quality=90, comment=note)
    return encoded.getvalue()


def reduction_for(scale: float) -> int:
    """The largest power of two that leaves enough detail to resample at this scale."""
    # The slack keeps a scale just over 1/2 from costing a full-size decode.
    return 1 << max(0, math.floor(math.log2(1.07 / scale)))


def refuse_oversized(size: Size) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise UnreadableError(f"{size[0]} x {size[1]} pixels is {_TOO_LARGE}")


@contextmanager
def _opened(source: Path | bytes) -> Iterator[Image.Image]:
    try:
        with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file:
            if not file.read(1):
                raise UnreadableError("the file is empty")
            check_item_names(file)
            yield Image.open(file, formats=FORMATS)
    except UnidentifiedImageError:
        raise UnreadableError(
            f"not an image ({', '.join(FORMATS)}), or its header is truncated"
        ) from None
    except Image.DecompressionBombError:
        raise UnreadableError(f"the image is {_TOO_LARGE}") from None
    except (OSError, EOFError, SyntaxError, ValueError, RuntimeError, struct.error) as error:
        reason = getattr(error, "strerror", None) or f"truncated or damaged image: {error}"
        raise UnreadableError(reason.strip()) from error


def _upright_size(image: Image.Image) -> Size:
    # Pillow reports a TIFF's size upright already.
    turned = image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS_ORIENTATIONS
    return (image.height, image.width) if turned and image.format != "TIFF" else image.size


def _stated_aspect(image: Image.Image) -> float | None:
    """Equal densities state nothing, as encoders write them by default."""
    if image.info.get("comment") == _SQUARE:
        return 1
    across, down = image.info.get("jfif_density") or image.info.get("aspect") or (0, 0)
    if not (across and down) or across == down:
        return None
    # Without a unit, the two are the pixel's sides, as FFmpeg writes them. With one, dots an inch.
    return float(down / across if image.info.get("jfif_unit") else across / down)


def _decode(source: Path | bytes, reduction: int) -> Pixels:
    try:
        return _decode_whole(source, reduction)
    except UnreadableError:
        with _opened(source) as image:
            if image.format != "JPEG":
                raise
            end = _JPEG_END if image.info.get("progressive") else b""
        # Some cameras leave out the end marker. If all the pixels are there, it makes no
        # difference what follows them.
        data = (source.read_bytes() if isinstance(source, Path) else source).removesuffix(b"\xff")
        one, other = (_decode_whole(data + 16 * byte + end, reduction) for byte in (b"\0", b"\xaa"))
        if not np.array_equal(one, other):
            raise
        return one


def _decode_whole(source: Path | bytes, reduction: int) -> Pixels:
    with _opened(source) as image:
        full_width = image.width
        # JPEG decodes straight to 1/2, 1/4 or 1/8; other formats ignore the request.
        image.draft(None, (max(1, image.width // reduction), max(1, image.height // reduction)))
        remaining = max(1, reduction // round(full_width / image.width))
        with _DECODING.taking(math.prod(image.size)), closing(image):
            ImageOps.exif_transpose(image, in_place=True)
            with closing(_eight_bit(image)) as rgb:
                return np.asarray(rgb.reduce(remaining) if remaining > 1 else rgb)


def _eight_bit(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        # Pillow would clip deep grey at 255. Sensors often fill only 10 or 12 of its 16 bits.
        deep = np.asarray(image)
        image = Image.fromarray((deep >> max(0, int(deep.max()).bit_length() - 8)).astype(np.uint8))
    elif image.has_transparency_data:
        # What a user has erased may still lie under the mask, and must not be counted.
        image = image.convert("RGBA")
        image.paste(0, mask=image.getchannel("A").point([255] + [0] * 255))
    return image if image.mode == "RGB" else image.convert("RGB")


def _reduce(pixels: Pixels, reduction: int) -> Pixels:
    for _ in range(reduction.bit_length() - 1):
        height, width = pixels.shape[:2]
        pixels = cv2.resize(pixels, (-(-width // 2), -(-height // 2)))
    return pixels
