"""Picture files, as people save them."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.files import replacing

MAX_PIXELS = 64_000_000
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "GIF", "PPM")  # left alone, Pillow would hand EPS to Ghostscript
# Cameras put 8 or 12 bits into a 16-bit file unscaled, and scientific tools save floats up to 1.
_WHITES = (1, 255, 4095, 65535)
_PIXELS_AT_ONCE = 1_000_000  # Pillow holds the interpreter lock while it copies, which would stall a running arm

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # our own limit is lower


def read_picture(path: Path) -> np.ndarray:
    """An upright 8-bit picture: BGRA if any of it is transparent, otherwise BGR."""
    too_large = RigError(f"{path} has more than {MAX_PIXELS // 10**6} million pixels: save it at a smaller size.")
    try:
        with Image.open(path, formats=_FORMATS) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise too_large
            ImageOps.exif_transpose(picture, in_place=True)
            return _as_bgr(picture)
    except (FileNotFoundError, IsADirectoryError):
        raise RigError(f"There is no picture at {path}: check the path.") from None
    except PermissionError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, ValueError):
        raise RigError(f"{path} cannot be read as a picture: save it again as PNG, JPEG, BMP or TIFF.") from None


def _as_bgr(picture: Image.Image) -> np.ndarray:
    if picture.mode.startswith(("I", "F")):  # Pillow would clip these to 255, not scale them
        levels = _array_of(picture, picture.mode)
        brightest = float(levels.max())
        white = next((white for white in _WHITES if brightest <= white), brightest)
        return cv2.cvtColor(cv2.convertScaleAbs(levels.astype(np.float32), alpha=255 / white), cv2.COLOR_GRAY2BGR)
    pixels = _array_of(picture, "RGBA" if picture.has_transparency_data else "RGB")
    transparent = pixels.shape[2] == 4 and pixels[..., 3].min() < 255
    return cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGRA if transparent else cv2.COLOR_RGB2BGR)


def _array_of(picture: Image.Image, mode: str) -> np.ndarray:
    if picture.width * picture.height <= 3 * _PIXELS_AT_ONCE:
        return np.asarray(picture if picture.mode == mode else picture.convert(mode))
    boxes = ((0, rows.start, picture.width, rows.stop) for rows in _strips(picture.height, picture.width))
    return np.concatenate([np.asarray(picture.crop(box).convert(mode)) for box in boxes])


def _strips(height: int, width: int) -> Iterator[slice]:
    step = max(_PIXELS_AT_ONCE // width, 1)
    return (slice(top, min(top + step, height)) for top in range(0, height, step))


def flatten(picture: np.ndarray, backdrop: np.ndarray | int = 255) -> np.ndarray:
    """BGR, with whatever is transparent showing `backdrop`."""
    if picture.shape[2] == 3:
        return picture
    flat = np.empty((*picture.shape[:2], 3), np.uint8)
    flat[:] = backdrop
    for rows in _strips(*picture.shape[:2]):
        opacity = picture[rows, :, 3:] / np.float32(255)
        flat[rows] = np.rint(picture[rows, :, :3] * opacity + flat[rows] * (1 - opacity))
    return flat


def write_picture(path: Path, image: np.ndarray) -> None:
    """Save a BGR or BGRA image in the format that the suffix names."""
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff"):
        raise RigError(f"{path} does not name a picture format: end it in .png, .jpg, .bmp or .tif.")
    rgb = cv2.cvtColor(image, cv2.COLOR_BGRA2RGBA if image.shape[2] == 4 else cv2.COLOR_BGR2RGB)
    with replacing(path) as file:
        Image.fromarray(rgb).save(file, Image.registered_extensions()[path.suffix.lower()])
