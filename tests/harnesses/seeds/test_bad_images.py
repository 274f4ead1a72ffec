"""Files in a folder of images that are no seeds."""

import gzip
import struct
import zlib

from tests.harnesses.seeds.reading import contrary_models, encoded, photo, read_seeds, write_seeds
from tests.support.cli import fuzz

GOOD = {"good.png": encoded(photo(0), "PNG")}


def assert_skipped(files):
    """`files` maps a name to its content and to what the warning must say."""
    write_seeds(GOOD | {name: content for name, (content, _) in files.items()})
    run, read = read_seeds((12, 16, 3))
    assert set(read) == set(GOOD), run.text
    for name, (_, cause) in files.items():
        (line,) = (line for line in run.text.splitlines() if f"seeds/{name} " in line)
        assert line.startswith("WARNING") and cause in line, line


def test_what_file_managers_leave_behind_is_passed_over_in_silence():
    strays = [".DS_Store", "cats/Thumbs.db", "desktop.ini", "__MACOSX/._good.png", "._good.png"]
    write_seeds(GOOD | dict.fromkeys(strays, b"\0\5\x16\7"))
    run, read = read_seeds((12, 16, 3))
    assert set(read) == set(GOOD)
    assert "skipped" not in run.text


def test_other_image_formats_are_named():
    files = {"scan.jpg": (encoded(photo(1), "JPEG2000"), "is a JPEG 2000 image")}
    files["phone.heic"] = (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "HEIC image. Convert it to PNG")
    files["BMW.txt"] = (b"BMW, Fiat, Volvo", "is not a PNG")
    assert_skipped(files)


def test_a_truncated_file_is_never_filled_in():
    large = photo(1, 120, 160)
    progressive = encoded(large, "JPEG", progressive=True)
    assert_skipped(
        {
            "half.png": (encoded(large, "PNG")[:2000], "truncated"),
            "half.jpg": (encoded(large, "JPEG")[:-200], "truncated"),
            "header.jpg": (encoded(large, "JPEG")[:100], "truncated"),
            "scan-less.jpg": (progressive[: progressive.rindex(b"\xff\xc4")], "truncated"),
            "half.png.gz": (gzip.compress(GOOD["good.png"])[:-30], "truncated"),
            "empty.png": (b"", "is empty"),
        }
    )


def test_a_truncated_file_of_any_other_format_is_named_with_its_format():
    formats = {"WebP": "WebP", "BMP": "BMP", "TIFF": "TIFF", "GIF": "GIF", "PNM": "PPM"}
    assert_skipped(
        {
            f"{name}-{lost}": (encoded(photo(1), writer)[:-lost], f"{name} file that is damaged")
            for name, writer in formats.items()
            for lost in (20, 100)
        }
    )


def test_kinds_of_file_that_are_not_read_are_named():
    film = encoded(photo(1), "WebP", save_all=True, append_images=[photo(2)])
    assert_skipped(
        {
            "film.webp": (film, "it is an animation"),
            "floats.tiff": (encoded(photo(1).convert("F"), "TIFF"), "bps not in set"),
            "12-bit.pgm": (b"P5 16 12 4095\n" + bytes(384), "invalid maxval"),
        }
    )


def test_other_formats_are_measured_before_they_are_decoded():
    side = 16000
    gif, tiff = encoded(photo(1).convert("1"), "GIF"), encoded(photo(1), "TIFF")
    webp = encoded(photo(1), "WebP", lossless=True)
    for tag, length in ((256, 16), (257, 12)):
        tiff = tiff.replace(*(struct.pack("<2H2I", tag, 4, 1, n) for n in (length, side)))
    files = {
        "huge.gif": gif.replace(struct.pack("<2H", 16, 12), struct.pack("<2H", side, side)),
        "huge.tiff": tiff,
        "huge.webp": webp[:21] + struct.pack("<I", (side - 1) * (1 + 2**14)) + webp[25:],
        "huge.pgm": f"P5 {side} {side} 255\n".encode(),
    }
    limit = "16000x16000, which is over the limit of 64 megapixels"
    bmp = encoded(photo(1), "BMP")
    bmp = bmp[:18] + struct.pack("<2i", side, side) + bmp[26:]
    assert_skipped(
        {name: (content, limit) for name, content in files.items()} | {"huge.bmp": (bmp, "damaged")}
    )


def test_a_missing_image_is_not_taken_for_a_new_corpus_folder():
    models = contrary_models(12, 16, 3)
    for name in ("cat.webp", "cat.BMP", "cat.tif", "cat.gif", "cat.pgm"):
        fuzz(name, models=models).assert_refused(name, "does not exist")


def claiming(side):
    png = GOOD["good.png"]
    header = b"IHDR" + struct.pack(">2I", side, side) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


def test_oversized_files_are_refused_at_a_stated_limit():
    jpeg = encoded(photo(1), "JPEG")
    size = jpeg.index(b"\xff\xc0") + 5
    limit = "over the limit of 64 megapixels"
    assert_skipped(
        {
            "huge.png": (claiming(100_000), f"100000x100000, which is {limit}"),
            "huger.png": (claiming(2**31 - 1), limit),
            "huge.jpg": (jpeg[:size] + struct.pack(">2H", 60000, 60000) + jpeg[size + 4 :], limit),
            "bomb.gz": (gzip.compress(bytes(10 << 20)) * 200, "limit of 256 MiB"),
        }
    )


def test_a_bad_file_that_is_named_on_its_own_is_an_error():
    write_seeds({"cat.jpg": encoded(photo(1), "JPEG2000")})
    fuzz("seeds/cat.jpg", models=contrary_models(12, 16, 3)).assert_refused("cat.jpg is a JPEG")


def test_images_past_max_seeds_are_not_decoded():
    write_seeds(GOOD | {"later.jpg": encoded(photo(1), "JPEG")[:100]})
    run, read = read_seeds((12, 16, 3), max_seeds=1)
    assert set(read) == set(GOOD)
    assert "later.jpg" not in run.text
