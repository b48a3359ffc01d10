import contextlib
import io
import itertools
import struct
import subprocess
import sys
import zlib
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from barncount.common.errors import UnreadableError
from barncount.vision.picture import Picture
from tests import scenes
from tests.conftest import FIXTURES

PEN = scenes.pen()[0]
# How a camera stores an upright picture under each EXIF orientation.
STORED = {
    1: lambda p: p,
    2: np.fliplr,
    3: lambda p: np.rot90(p, 2),
    4: np.flipud,
    5: lambda p: p.transpose(1, 0, 2),
    6: lambda p: np.rot90(p, 1),
    7: lambda p: np.rot90(p, 2).transpose(1, 0, 2),
    8: lambda p: np.rot90(p, -1),
}


def encode(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def assert_shows(encoded, expected):
    for size in (expected.shape[1::-1], (150, 90)):
        picture = Picture.open(encoded)
        assert picture.size == expected.shape[1::-1]
        wanted = cv2.resize(expected, size, interpolation=cv2.INTER_AREA)
        assert cv2.absdiff(picture.resized(size), wanted).mean() < 3


RGB = Image.fromarray(PEN)
GREY = RGB.convert("L")
COLOUR_FILES = {
    "jpeg": encode(RGB, "JPEG", quality=92),
    "progressive jpeg": encode(RGB, "JPEG", quality=92, progressive=True),
    "cmyk jpeg": encode(RGB.convert("CMYK"), "JPEG", quality=92),
    "phone's multi-picture jpeg": encode(RGB, "MPO", save_all=True, append_images=[GREY]),
    "png": encode(RGB, "PNG"),
    "alpha png": encode(RGB.convert("RGBA"), "PNG"),
    "palette png": encode(RGB.quantize(), "PNG"),
    "palette png with alpha": encode(RGB.convert("RGBA").quantize(), "PNG"),
    "16-bit png": cv2.imencode(".png", PEN[..., ::-1].astype(np.uint16) * 257)[1].tobytes(),
    "webp": encode(RGB, "WEBP", quality=92),
    "tiff": encode(RGB, "TIFF", compression="tiff_lzw"),
    "cmyk tiff": encode(RGB.convert("CMYK"), "TIFF"),
    "bmp": encode(RGB, "BMP"),
    "heic, stored sideways": (FIXTURES / "pen.heic").read_bytes(),
}
DEEP = np.asarray(GREY).astype(np.uint16)
GREY_FILES = {
    "jpeg": encode(GREY, "JPEG", quality=92),
    "alpha png": encode(GREY.convert("LA"), "PNG"),
    "16-bit png": encode(Image.fromarray(DEEP * 257), "PNG"),
    "12 bits in a 16-bit png": encode(Image.fromarray(DEEP * 16), "PNG"),
    "16-bit tiff": encode(Image.fromarray(DEEP * 257), "TIFF"),
}


@pytest.mark.parametrize("name", COLOUR_FILES)
def test_every_format_gives_the_clean_picture_and_its_count(name, counters):
    assert_shows(COLOUR_FILES[name], PEN)
    assert counters["pig"].count(COLOUR_FILES[name]).count == 6


@pytest.mark.parametrize("name", GREY_FILES)
def test_grey_keeps_its_tones_and_its_count(name, counters):
    assert_shows(GREY_FILES[name], np.asarray(GREY.convert("RGB")))
    assert counters["pig"].count(GREY_FILES[name]).count == 6


def test_what_is_fully_transparent_is_not_seen():
    alpha = np.broadcast_to(np.arange(640) // 320 * 200, PEN.shape[:2]).astype(np.uint8)
    png = encode(Image.fromarray(np.dstack([PEN, alpha])), "PNG")
    assert_shows(png, PEN * (alpha[..., None] > 0))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_comes_out_upright(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    assert_shows(
        encode(Image.fromarray(STORED[orientation](PEN)), kind, exif=exif, quality=92), PEN
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"pen,count\n", "not an image"), (encode(RGB, "GIF"), "not an image")]
    + [(file[: len(file) // 3], "truncated") for file in COLOUR_FILES.values()],
    ids=["empty", "text", "gif", *COLOUR_FILES],
)
def test_a_bad_file_names_its_fault(content, cause):
    with pytest.raises(UnreadableError, match=cause):
        Picture.open(content).resized((64, 64))


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_needs_all_its_pixels_but_no_end_marker(options):
    jpeg = encode(RGB, "JPEG", quality=92, **options)
    for missing, reduction in itertools.product((1, 2), (1, 8)):
        pixels = Picture.open(jpeg[:-missing]).reduced(reduction)
        assert np.array_equal(pixels, Picture.open(jpeg).reduced(reduction))
    last_restart = max(jpeg.rfind(bytes([0xFF, marker])) for marker in range(0xD0, 0xD8))
    for end in (-12, -300, last_restart if "restart_marker_rows" in options else -3000):
        with pytest.raises(UnreadableError, match="truncated"):
            Picture.open(jpeg[:end]).reduced(1)


@pytest.mark.parametrize(
    ("size", "options", "true_size"),
    [
        ((960, 1080), {}, (1920, 1080)),
        ((960, 1080), {"dpi": (96, 96)}, (1920, 1080)),
        ((400, 450), {"dpi": (72, 144)}, (800, 450)),
        ((400, 450), {"dpi": (1, 300)}, (400, 450)),
        ((1080, 1920), {}, (1080, 1920)),
    ],
)
def test_a_picture_keeps_its_pixels_and_knows_its_true_shape(size, options, true_size):
    picture = Picture.open(encode(RGB.resize(size), "JPEG", **options))
    assert (picture.size, picture.true_size) == (size, true_size)


@pytest.mark.parametrize("codec", ["mjpeg", "png"])
def test_a_snapshot_from_ffmpeg_keeps_its_videos_aspect(codec):
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height, encoder.sample_aspect_ratio = 640, 384, Fraction(2)
    encoder.pix_fmt, encoder.time_base = "rgb24" if codec == "png" else "yuvj420p", Fraction(1)
    (packet,) = encoder.encode(av.VideoFrame.from_ndarray(PEN)) + encoder.encode()
    assert Picture.open(bytes(packet)).true_size == (1280, 384)


@pytest.mark.parametrize("side", [10_001, 60_000])
def test_a_huge_picture_is_refused_from_its_header(side):
    png = encode(Image.new("L", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    with pytest.raises(UnreadableError, match="100 megapixels"):
        Picture.open(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["jpeg", "png", "webp", "tiff", "bmp", "heic, stored sideways"])
@given(st.dictionaries(st.integers(0, 400), st.integers(0, 255), max_size=4))
def test_a_damaged_header_gives_pixels_or_an_error(name, damage):
    content = bytearray(COLOUR_FILES[name])
    for position, value in damage.items():
        content[position] = value
    with contextlib.suppress(UnreadableError):
        assert Picture.open(bytes(content)).resized((64, 32)).shape == (32, 64, 3)


def test_a_heif_item_with_a_damaged_type_is_an_error_and_no_crash():
    content = COLOUR_FILES["heic, stored sideways"].replace(b"Exif", b"E\xffif", 1)
    with pytest.raises(UnreadableError, match="damaged"):
        Picture.open(content)


@given(st.integers(1, 300), st.integers(1, 300), st.integers(1, 96), st.integers(1, 96))
def test_any_size_resizes_to_any_other(width, height, new_width, new_height):
    jpeg = encode(Image.new("RGB", (width, height), (200, 100, 50)), "JPEG")
    pixels = Picture.open(jpeg).resized((new_width, new_height))
    assert pixels.shape == (new_height, new_width, 3)
    assert np.abs(pixels - np.array([200, 100, 50])).max() < 4


def test_huge_pictures_take_no_more_memory_together_than_alone(tmp_path):
    Image.new("L", (7200, 7200)).save(tmp_path / "huge.png", compress_level=1)
    script = """
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from barncount.vision.picture import Picture

for threads in (1, 3):
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda _: Picture.open(Path("huge.png")).reduced(8), range(threads)))
    print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""
    peaks = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    alone, together = map(int, peaks.split())
    assert together < 1.4 * alone
