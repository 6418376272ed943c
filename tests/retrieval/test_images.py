import io
import pickle
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, PngImagePlugin

from retrieval.errors import InputError
from retrieval.images import WORKING_SIDE, UnreadableImage, enlarge, load_image, working_image

pytestmark = pytest.mark.filterwarnings("ignore:Corrupt EXIF", "ignore:Tag data", "ignore:Image size")

COLOURS = np.array([[(220, 30, 40), (30, 180, 60)], [(40, 60, 200), (240, 220, 50)]], np.uint8)
QUARTERS = COLOURS.repeat(32, axis=0).repeat(48, axis=1)
RAMP = np.arange(256, dtype=np.uint8).reshape(8, 32)
NOISE = np.random.default_rng(0).integers(0, 256, (60, 80, 3), dtype=np.uint8)
# How a camera stores an upright picture under each EXIF orientation.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def saved(picture, kind="PNG", **options):
    file = io.BytesIO()
    (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(file, kind, **options)
    return file


def tiff(samples, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, samples, **options)
    return file


def png(width, height, depth, colour_type, rows, **chunks):
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    parts = {"IHDR": header, **chunks, "IDAT": zlib.compress(b"".join(b"\0" + row for row in rows)), "IEND": b""}
    data = b"\x89PNG\r\n\x1a\n"
    for name, body in parts.items():
        data += struct.pack(f">I4s{len(body)}sI", len(body), name.encode(), body, zlib.crc32(name.encode() + body))
    return io.BytesIO(data)


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


def icc(space, connection, tag, body):
    """A colour profile with a single tag."""
    header = struct.pack(">I4x4s4s4s4s12x4s", 144 + len(body), b"\2\0\0\0", b"scnr", space, connection, b"acsp")
    return header.ljust(128, b"\0") + struct.pack(">I4sII", 1, tag, 144, len(body)) + body


def srgb_profile():
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def grey(levels):
    return np.dstack([levels] * 3)


def assert_quarters(image, shape=QUARTERS.shape, colours=COLOURS):
    assert image.shape == shape
    height, width = shape[:2]
    np.testing.assert_allclose(image[height // 4 :: height // 2, width // 4 :: width // 2], colours, atol=5)


@pytest.mark.parametrize("kind", ["PNG", "BMP", "PPM", "TIFF", "WEBP", "JPEG2000"])
def test_lossless_formats_are_exact(kind):
    image = load_image(saved(NOISE, kind, lossless=True))
    np.testing.assert_array_equal(image, NOISE, strict=True)
    assert image.flags.c_contiguous and image.flags.writeable


@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "AVIF", "GIF"])
def test_lossy_formats_keep_their_colours(kind):
    assert_quarters(load_image(saved(QUARTERS, kind, quality=90)))


def test_heic_is_turned_upright_once():
    assert_quarters(load_image(Path(__file__).parent / "fixtures/turned.heic"))


@pytest.mark.parametrize("kind", ["GIF", "TIFF", "PNG", "MPO"])
def test_first_frame_stands_for_the_file(kind):
    assert_quarters(load_image(saved(QUARTERS, kind, save_all=True, append_images=[Image.fromarray(~QUARTERS)])))


@pytest.mark.parametrize("name", ["photo.JPG", "really a png.gif", "no-extension", "写真 фото é.png"])
def test_names_do_not_matter(tmp_path, name):
    (tmp_path / name).write_bytes(saved(NOISE).getvalue())
    np.testing.assert_array_equal(load_image(str(tmp_path / name)), NOISE)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
@pytest.mark.parametrize("orientation", STORED)
def test_exif_orientation(kind, orientation):
    file = saved(
        STORED[orientation](QUARTERS), kind, exif=exif(orientation), **({} if kind == "TIFF" else {"quality": 90})
    )
    assert_quarters(load_image(file))
    assert_quarters(load_image(file, 24), (16, 24, 3))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize(
    "damaged", [b"Exif\0\0nonsense", b"Exif\0\0II*\0\xff\xff\xff\x7f", exif(6).tobytes()[:20], exif(77).tobytes()]
)
def test_damaged_exif_keeps_the_picture(kind, damaged):
    assert_quarters(load_image(saved(QUARTERS, kind, exif=damaged)))


def test_orientation_survives_damage_to_a_later_tag():
    tags = exif(6)
    tags[0x0131] = "a long name of some software"
    assert_quarters(load_image(saved(np.rot90(QUARTERS), "JPEG", exif=tags.tobytes()[:-12])))


def test_grey_palette_and_one_bit():
    np.testing.assert_array_equal(load_image(saved(RAMP)), grey(RAMP))
    np.testing.assert_array_equal(load_image(saved(Image.fromarray(QUARTERS).quantize(4))), QUARTERS)
    np.testing.assert_array_equal(load_image(saved(RAMP > 99)), grey((RAMP > 99) * 255))


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "PPM"])
def test_sixteen_bit_grey(kind):
    np.testing.assert_array_equal(load_image(saved(RAMP * np.uint16(257), kind)), grey(RAMP))


def test_dim_sixteen_bit_grey_stays_dim():
    np.testing.assert_array_equal(load_image(saved(RAMP // 4 * np.uint16(257))), grey(RAMP // 4))


@pytest.mark.parametrize("ending", [".png", ".tif", ".ppm"])
def test_sixteen_bit_colour(ending):
    file = io.BytesIO(cv2.imencode(ending, NOISE[..., ::-1] * np.uint16(257))[1])
    np.testing.assert_array_equal(load_image(file), NOISE)


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        (np.float32(RAMP // 2 / 255), RAMP // 2),
        (np.float64(RAMP // 2 / 255), RAMP // 2),
        (np.float32(RAMP // 2), RAMP // 2),
        (np.int32(RAMP // 2), RAMP // 2),
        (np.uint16(RAMP // 2), RAMP // 2),
        ((RAMP * np.uint16(257)).astype(">u2"), RAMP),
        (np.int16(RAMP) * 10 - 1000, RAMP),
        (np.float32(RAMP) * 31.7 + 5, RAMP),
        (np.float32([[np.nan, np.inf, -np.inf, 0.2, 1.02]]), [[0, 255, 0, 51, 255]]),
        (np.float32([[-9, -9]]), [[0, 0]]),
    ],
)
def test_grey_tiff_in_any_number_type(samples, expected):
    np.testing.assert_array_equal(load_image(tiff(samples)), grey(expected))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_float_colour_tiff(dtype):
    samples = (NOISE / 255).astype(dtype)
    np.testing.assert_array_equal(load_image(tiff(samples, photometric="rgb")), NOISE)
    planes = tiff(samples.transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
    np.testing.assert_array_equal(load_image(planes), NOISE)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP"])
def test_alpha_is_laid_on_white(kind):
    pixels = np.uint8([[(0, 0, 0, 0), (0, 0, 0, 255), (200, 100, 0, 51)]])
    assert load_image(saved(pixels, kind, lossless=True)).tolist() == [[[255] * 3, [0] * 3, [244, 224, 204]]]


@pytest.mark.parametrize(
    "file",
    [
        png(2, 1, 8, 4, [bytes([0, 0, 85, 255])]),
        png(2, 1, 16, 4, [bytes([0, 0, 0, 0, 85, 85, 255, 255])]),
        png(2, 1, 8, 0, [bytes([7, 85])], tRNS=b"\0\7"),
        png(2, 1, 2, 0, [bytes([0b10_01_0000])], tRNS=b"\0\2"),
        png(2, 1, 16, 0, [bytes([85, 0, 85, 85])], tRNS=bytes([85, 0])),
        png(2, 1, 8, 2, [bytes([1, 2, 3, 85, 85, 85])], tRNS=b"\0\1\0\2\0\3"),
        png(2, 1, 16, 2, [bytes([9] * 6 + [85] * 6)], tRNS=bytes([9] * 6)),
        png(2, 1, 8, 3, [bytes([0, 1])], PLTE=bytes([0, 0, 0, 85, 85, 85]), tRNS=b"\0"),
        png(2, 1, 8, 3, [bytes([0, 1])], PLTE=bytes(6), tRNS=bytes([0, 170])),
        saved(np.uint8([[0, 85]]), "GIF", transparency=0),
    ],
)
def test_every_other_kind_of_transparency(file):
    assert load_image(file).tolist() == [[[255] * 3, [85] * 3]]


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_cmyk_without_a_profile(kind):
    inks = Image.frombytes("CMYK", (96, 64), np.dstack([~QUARTERS, np.full((64, 96), 51, np.uint8)]).tobytes())
    assert_quarters(load_image(saved(inks, kind)), colours=COLOURS * 0.8)


def test_cmyk_through_its_profile():
    # On this press black ink prints as black, and every mix without it as L* = 50.2, which is sRGB 119.
    table = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + (np.eye(3) * 65536).astype(">i4").tobytes()
    table += bytes(range(256)) * 4 + bytes([128, 128, 128, 0, 128, 128] * 8) + bytes(range(256)) * 3
    file = saved(Image.new("CMYK", (8, 8), (200, 20, 90, 0)), "JPEG", icc_profile=icc(b"CMYK", b"Lab ", b"A2B0", table))
    np.testing.assert_allclose(load_image(file), 119, atol=1)


@pytest.mark.parametrize(("kind", "mode"), [("JPEG", "RGB"), ("TIFF", "RGB"), ("PNG", "RGBA"), ("PNG", "P")])
def test_rgb_profile_is_applied(kind, mode):
    red_for_green = srgb_profile().replace(b"rXYZ", b"swap").replace(b"gXYZ", b"rXYZ").replace(b"swap", b"gXYZ")
    picture = Image.fromarray(QUARTERS[..., [1, 0, 2]]).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert_quarters(load_image(saved(picture, kind, icc_profile=red_for_green)))


def test_grey_profile_is_applied():
    linear = icc(b"GRAY", b"XYZ ", b"kTRC", b"curv" + bytes(8))
    image = load_image(saved(np.uint8([[0, 55, 128, 255]]), icc_profile=linear))
    np.testing.assert_allclose(image, grey([[0, 128, 188, 255]]), atol=1)


@pytest.mark.parametrize(
    "profile", [srgb_profile(), srgb_profile()[:200], b"junk", icc(b"GRAY", b"XYZ ", b"kTRC", b"curv" + bytes(8))]
)
def test_srgb_broken_and_mismatched_profiles_change_nothing(profile):
    np.testing.assert_array_equal(load_image(saved(NOISE, icc_profile=profile)), NOISE)


def test_bulky_metadata_keeps_the_picture():
    notes = PngImagePlugin.PngInfo()
    notes.add_text("history", "edit " * 500_000, zip=True)
    np.testing.assert_array_equal(load_image(saved(NOISE, pnginfo=notes)), NOISE)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"", "empty"),
        (b"<html>404</html>", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n%%EndComments\n", "not an image"),
        (png(20_000, 13_000, 8, 2, []).getvalue(), "250 megapixels"),
        (png(90_000, 90_000, 8, 2, []).getvalue(), "250 megapixels"),
        (png(1, 2_000_000, 8, 2, []).getvalue(), "pixels a side"),
    ],
)
def test_unreadable_files_are_named_with_the_cause(tmp_path, content, cause):
    path = tmp_path / "holiday.jpg"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(UnreadableImage, match=rf"holiday\.jpg: .*{cause}") as caught:
        load_image(path)
    assert cause in caught.value.reason and "holiday" not in caught.value.reason
    assert pickle.loads(pickle.dumps(caught.value)).reason == caught.value.reason  # as from a worker process


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000", "HEIF"])
@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_truncated_files_are_refused(kind, share):
    heic = Path(__file__).parent / "fixtures/turned.heic"
    data = heic.read_bytes() if kind == "HEIF" else saved(NOISE, kind).getvalue()
    with pytest.raises(UnreadableImage, match="truncated"):
        load_image(io.BytesIO(data[: int(share * len(data))]), 40)


def test_a_200_megapixel_photograph_is_read():
    # With optimised tables a mid-grey block is coded as two zero bits, so zeros extend the picture.
    flat = saved(Image.new("L", (16, 16), 128), "JPEG", optimize=True).getvalue()
    header = flat[: flat.index(b"\xff\xda") + 10].replace(b"\x08\0\x10\0\x10", struct.pack(">BHH", 8, 12240, 16320))
    image = load_image(io.BytesIO(header + bytes(12240 * 16320 // 256) + b"\xff\xd9"), WORKING_SIDE)
    np.testing.assert_array_equal(image, np.full((480, 640, 3), 128))


def test_nothing_is_printed(tmp_path):
    (tmp_path / "exif.jpg").write_bytes(saved(NOISE, "JPEG", exif=exif(6).tobytes()[:20]).getvalue())
    (tmp_path / "huge.png").write_bytes(png(20_000, 13_000, 8, 2, []).getvalue())
    (tmp_path / "broken.tif").write_bytes(b"II*\0\xff\xff\0\0")
    script = (
        "import contextlib, sys; from retrieval.images import *\n"
        "for path in sys.argv[1:]:\n"
        "    with contextlib.suppress(UnreadableImage): print(load_image(path).shape)"
    )
    command = [sys.executable, "-c", script, *tmp_path.iterdir()]
    result = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert (result.stdout, result.stderr) == ("(60, 80, 3)\n", "")


def test_threads_agree():
    swapped = srgb_profile().replace(b"rXYZ", b"swap").replace(b"bXYZ", b"rXYZ").replace(b"swap", b"bXYZ")
    files = [saved(np.roll(NOISE, shift), icc_profile=swapped) for shift in range(40)]
    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_array_equal(list(pool.map(load_image, files)), [load_image(file) for file in files])


def test_reduced_jpeg_is_close_to_the_reduced_full_decode():
    file = saved(cv2.resize(NOISE, (2803, 2101), interpolation=cv2.INTER_CUBIC), "JPEG", exif=exif(6))
    quick, full = load_image(file, WORKING_SIDE), working_image(load_image(file))
    assert quick.shape == full.shape == (640, 480, 3)
    assert np.abs(quick.astype(int) - full).mean() < 3


@pytest.mark.parametrize("shape", [(700, 333, 4), (90, 2900, 3), (1, 5000), (640, 20, 3), (1, 1)])
def test_files_and_arrays_reduce_alike(shape):
    pixels = np.random.default_rng(1).integers(0, 256, shape, dtype=np.uint8)
    file = saved(np.rot90(pixels), exif=exif(6))
    reduced = load_image(file, WORKING_SIDE)
    assert reduced.size and max(reduced.shape[:2]) == min(max(shape[:2]), WORKING_SIDE)
    np.testing.assert_array_equal(reduced, working_image(load_image(file)))
    np.testing.assert_array_equal(reduced, working_image(pixels))


@pytest.mark.parametrize(("size", "shape"), [((5000, 1), (1, 640, 3)), ((3, 4001), (640, 1, 3))])
def test_a_very_thin_jpeg_keeps_one_pixel(size, shape):
    assert load_image(saved(Image.new("RGB", size), "JPEG"), WORKING_SIDE).shape == shape


def test_reducing_averages_fine_detail():
    stripes = np.tile(np.uint8([0, 200]), (50, 1000))
    np.testing.assert_allclose(working_image(stripes)[:, 2:-2], 100, atol=6)


def test_a_fine_array_is_returned_itself():
    assert working_image(NOISE) is NOISE


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (NOISE / 255, NOISE),
        (NOISE * np.uint16(257), NOISE),
        (NOISE[::-1, :, ::-1], NOISE[::-1, :, ::-1]),
        (np.asarray(Image.fromarray(NOISE)), NOISE),
        (RAMP, grey(RAMP)),
        (RAMP[..., None], grey(RAMP)),
        (np.float32([[(0, 0, 0, 0), (0.2, 0.4, 1, 1)]]), [[(255, 255, 255), (51, 102, 255)]]),
    ],
)
def test_other_arrays_are_converted(array, expected):
    image = working_image(array)
    np.testing.assert_array_equal(image, np.uint8(expected), strict=True)
    assert image.flags.c_contiguous and image.flags.writeable


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        ("photo.jpg", "NumPy array"),
        (NOISE.transpose(2, 0, 1), "shape"),
        (NOISE[:0], "shape"),
        (NOISE.ravel(), "shape"),
        (NOISE.astype(np.int64), "int64"),
        (NOISE.astype(float), "0 to 1"),
        (np.full((4, 4), np.nan), "0 to 1"),
    ],
)
def test_ambiguous_arrays_are_refused(array, cause):
    with pytest.raises(InputError, match=cause):
        working_image(array)


def test_enlarge_stretches_only_short_sides():
    assert enlarge(NOISE, 60) is NOISE
    np.testing.assert_array_equal(enlarge(NOISE[:1], 16), NOISE[:1].repeat(16, axis=0))
    np.testing.assert_array_equal(enlarge(NOISE[:1, :1], 5), np.tile(NOISE[0, 0], (5, 5, 1)))
