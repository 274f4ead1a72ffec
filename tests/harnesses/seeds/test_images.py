"""Image files as people save them, against what Pillow reads from them."""

import io
import struct
import zlib

import numpy as np
from PIL import ExifTags, Image, ImageOps

from tests.harnesses.seeds.reading import distance, encoded, photo, read_seeds, write_seeds


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def interlaced_16_bit_png(image):
    """Pillow writes neither Adam7 nor deep colour."""
    pixels = (np.asarray(image).astype(np.uint16) * 257).astype(">u2")
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    parts = [pixels[y::down, x::across] for y, x, down, across in [*passes, (1, 0, 2, 1)]]
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for part in parts for row in part))
    header = struct.pack(">2I5B", *image.size, 16, 2, 0, 0, 1)
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", data) + chunk(b"IEND", b"")
    )


def with_alpha(image):
    image.putalpha(photo(99, image.height, image.width).convert("L"))
    return image


def assert_read_as_pillow_does(files, shape):
    write_seeds(files)
    run, read = read_seeds(shape)
    assert set(read) == set(files), run.text
    for name, content in files.items():
        expected = ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGBA")
        assert distance(read[name], expected.convert("RGB")) <= ("cmyk" in name), name


def test_every_kind_of_png_and_jpeg_under_any_name():
    files = {
        "a-grey-comes-first.png": encoded(photo(0).convert("L"), "PNG"),
        "colour.png": encoded(photo(1), "PNG"),
        "one-bit.png": encoded(photo(2).convert("1"), "PNG"),
        "palette.png": encoded(photo(3).quantize(200), "PNG"),
        "small-palette.png": encoded(photo(4).quantize(9), "PNG", bits=4, transparency=2),
        "alpha.png": encoded(with_alpha(photo(5)), "PNG"),
        "grey-alpha.png": encoded(with_alpha(photo(6).convert("L")), "PNG"),
        "colour-key.png": encoded(photo(7), "PNG", transparency=photo(7).getpixel((0, 0))),
        "deep.png": interlaced_16_bit_png(photo(8)),
        "animated.png": encoded(photo(9), "PNG", save_all=True, append_images=[photo(10)]),
        "plain.jpg": encoded(photo(11), "JPEG"),
        "grey.jpg": encoded(photo(12).convert("L"), "JPEG"),
        "progressive.jpg": encoded(photo(13), "JPEG", progressive=True),
        "cmyk.jpg": encoded(Image.merge("CMYK", photo(14).split() + photo(15).split()[:1]), "JPEG"),
        "phone.jpg": encoded(photo(16), "MPO", save_all=True, append_images=[photo(17)]),
        "IMG_0001.JPEG": encoded(photo(18), "JPEG", subsampling=0),
        "png.jpg": encoded(photo(19), "PNG"),
        "no extension": encoded(photo(20), "JPEG"),
        "cats/1.png": encoded(photo(21), "PNG"),
        "chiens âgés/1.png": encoded(photo(22), "PNG"),
    }
    assert_read_as_pillow_does(files, (12, 16, 3))


def test_webp_bmp_tiff_gif_and_pnm_in_each_mode():
    modes = {
        "colour": lambda image: image,
        "grey": lambda image: image.convert("L"),
        "one-bit": lambda image: image.convert("1"),
        "palette": lambda image: image.quantize(200),
        "small-palette": lambda image: image.quantize(4),
        "alpha": with_alpha,
    }
    files = {}
    for format_name in ("WebP", "BMP", "TIFF", "GIF", "PPM"):
        for mode, convert in modes.items():
            if format_name != "PPM" or "palette" not in mode:
                files[f"{mode}.{format_name}"] = encoded(convert(photo(len(files))), format_name)
    for packing in ("tiff_lzw", "jpeg", "packbits", "tiff_adobe_deflate"):
        files[f"{packing}.tif"] = encoded(photo(len(files)), "TIFF", compression=packing)
    later = {"save_all": True, "append_images": [photo(98)]}
    files |= {
        "lossless.webp": encoded(photo(50), "WebP", lossless=True),
        "cmyk.tif": encoded(photo(51).convert("CMYK"), "TIFF"),
        "big.tif": encoded(with_alpha(photo(52)), "TIFF", big_tiff=True),
        "grey-alpha.tif": encoded(with_alpha(photo(53).convert("L")), "TIFF"),
        "pages.tif": encoded(photo(54), "TIFF", **later),
        "animated.gif": encoded(photo(55), "GIF", loop=0, comment="a, b; c", **later),
        "text.ppm": b"P3\n# a note\n16 12\n255\n"
        + b" ".join(b"%d" % v for v in photo(56).tobytes()),
    }
    assert_read_as_pillow_does(files, (12, 16, 3))


def test_grey_and_16_bits_in_the_other_formats_suit_a_grey_model():
    greys = [np.asarray(photo(number).convert("L")) for number in range(6)]
    deep = [Image.fromarray(grey.astype(np.uint16) * 256 + 100) for grey in greys[:2]]
    images = deep + [Image.fromarray(grey) for grey in greys[2:]]
    formats = ["PPM", "TIFF", "PPM", "TIFF", "BMP", "GIF"]
    write_seeds({str(i): encoded(image, formats[i]) for i, image in enumerate(images)})
    _, read = read_seeds((12, 16, 1))
    assert [distance(read[str(i)], grey) for i, grey in enumerate(greys)] == [0] * 6


def test_every_exif_orientation_in_all_formats_and_byte_orders():
    files = {}
    for orientation in range(1, 9):
        for format_name in ("JPEG", "PNG", "WebP", "TIFF"):
            exif = Image.Exif()
            exif.endian = "<>"[orientation % 2]
            exif[ExifTags.Base.Make] = "camera"
            exif[ExifTags.Base.Orientation] = orientation
            stored = photo(len(files), *((12, 16) if orientation < 5 else (16, 12)))
            files[f"{orientation}.{format_name}"] = encoded(stored, format_name, exif=exif)
    assert_read_as_pillow_does(files, (12, 16, 3))


def test_a_jpeg_is_whole_without_its_end_marker_or_with_a_damaged_exif_record():
    whole = encoded(photo(1), "JPEG")
    odd = encoded(photo(2), "JPEG", exif=b"Exif\0\0MM\0*\xff\xff\xff\xff")
    write_seeds({"no-end.jpg": whole[:-2], "odd.jpg": odd})
    _, read = read_seeds((12, 16, 3))
    assert distance(read["no-end.jpg"], Image.open(io.BytesIO(whole))) == 0
    assert distance(read["odd.jpg"], Image.open(io.BytesIO(encoded(photo(2), "JPEG")))) == 0


def test_a_grey_model_takes_grey_pictures_however_they_are_stored():
    greys = [np.asarray(photo(number).convert("L")) for number in range(6)]
    tinted = np.clip(greys[2][..., None] + [2, 0, -2], 0, 255).astype(np.uint8)
    black_ink, white_ink = (Image.new("RGBA", (16, 12), ink) for ink in ("black", "white"))
    black_ink.putalpha(Image.fromarray(255 - greys[4]))
    white_ink.putalpha(Image.fromarray(greys[5]))
    images = [
        Image.fromarray(greys[0]).convert("RGB"),
        Image.fromarray(greys[1]).convert("P"),
        Image.fromarray(tinted),
        Image.fromarray(greys[3].astype(np.uint16) * 257),
        black_ink,
        white_ink,
    ]
    write_seeds({f"{i}.png": encoded(image, "PNG") for i, image in enumerate(images)})
    _, read = read_seeds((12, 16, 1))
    assert [distance(read[f"{i}.png"], grey) for i, grey in enumerate(greys)] == [0] * 6


def test_photographs_of_other_sizes_are_cropped_to_the_middle_and_scaled():
    images = {
        "wide.png": photo(1, 48, 100),
        "tall.png": photo(2, 90, 32),
        "small.png": photo(3, 6, 8),
        "grey.png": photo(4, 36, 48).convert("L"),
    }
    write_seeds({name: encoded(image, "PNG") for name, image in images.items()})
    run, read = read_seeds((12, 16, 3))
    assert "4 seed(s) were scaled to 16x12 RGB" in run.text
    # Pillow's filter reaches past the edge of the crop.
    for name, image in images.items():
        expected = ImageOps.fit(image.convert("RGB"), (16, 12), Image.Resampling.BILINEAR)
        assert distance(read[name][1:-1, 1:-1], np.asarray(expected)[1:-1, 1:-1]) <= 1, name


def test_a_photograph_for_a_grey_model_is_refused_until_a_size_is_set():
    write_seeds({"cat.png": encoded(photo(1, 56, 56), "PNG")})
    run, _ = read_seeds((28, 28, 1))
    run.assert_refused("seeds/cat.png is 56x56 RGB", "says0.onnx takes 1x28x28")
    _, read = read_seeds((28, 28, 1), harness="mnist")
    expected = photo(1, 56, 56).resize((28, 28), Image.Resampling.BILINEAR).convert("L")
    assert distance(read["cat.png"], expected) <= 1
