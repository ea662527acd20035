import numpy as np
import pytest
from PIL import EpsImagePlugin, Image

from shapepilot.hardware import images
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.images import flatten, read_picture, write_picture

GREY = np.add.outer(np.arange(0, 160, 4), np.arange(0, 90, 3)).astype(np.uint8)


def turned_by_exif(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).save(path, exif=exif, quality=98)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("plain.bmp", lambda path: Image.fromarray(GREY).save(path)),
        ("deep.png", lambda path: Image.fromarray(GREY.astype(np.uint16) * 257).save(path)),
        ("deep.tif", lambda path: Image.fromarray(GREY.astype(np.uint16) * 257).save(path)),
        ("12 bits.tif", lambda path: Image.fromarray(GREY.astype(np.uint16) * 16).save(path)),
        ("floats.tif", lambda path: Image.fromarray(GREY / np.float32(255)).save(path)),
        ("turned.tif", lambda path: Image.fromarray(np.rot90(GREY)).save(path, tiffinfo={0x0112: 6})),
        ("palette.png", lambda path: Image.fromarray(GREY).convert("P").save(path)),
        ("print.jpg", lambda path: Image.fromarray(GREY).convert("CMYK").save(path, quality=98)),
        ("opaque.png", lambda path: Image.fromarray(GREY).convert("RGBA").save(path)),
        ("形 é.jpg", turned_by_exif),
    ],
)
@pytest.mark.parametrize("pixels_at_once", [100, 10**6])
def test_a_picture_reads_the_same_however_it_was_saved(tmp_path, monkeypatch, name, save, pixels_at_once):
    monkeypatch.setattr(images, "_PIXELS_AT_ONCE", pixels_at_once)
    save(tmp_path / name)
    np.testing.assert_allclose(read_picture(tmp_path / name).astype(int), np.dstack([GREY] * 3), atol=3)


def test_transparency_survives_and_can_be_flattened(tmp_path):
    stroke = np.dstack([np.zeros_like(GREY)] * 3 + [GREY])
    write_picture(tmp_path / "stroke.png", stroke)
    np.testing.assert_array_equal(flatten(read_picture(tmp_path / "stroke.png"))[..., 0], 255 - GREY)


def test_postscript_is_never_run_whatever_its_name(tmp_path, monkeypatch):
    monkeypatch.setattr(EpsImagePlugin, "Ghostscript", lambda *_: pytest.fail("PostScript was run"))
    Image.fromarray(GREY).save(tmp_path / "target.png", "EPS")
    with pytest.raises(RigError, match="cannot be read"):
        read_picture(tmp_path / "target.png")


def test_what_is_no_picture_is_refused_by_name(tmp_path):
    (tmp_path / "notes.png").write_text("not a picture")
    Image.new("1", (9000, 9000)).save(tmp_path / "huge.png")
    for name, cause in [("notes.png", "cannot be read"), ("gone.png", "no picture"), ("huge.png", "million pixels")]:
        with pytest.raises(RigError, match=cause) as error:
            read_picture(tmp_path / name)
        assert name in str(error.value)
