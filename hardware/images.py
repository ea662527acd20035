"""Picture files, as people save them."""

import warnings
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
        levels = np.asarray(picture, np.float32)
        brightest = levels.max()
        white = next((white for white in _WHITES if brightest <= white), brightest)
        return cv2.cvtColor(cv2.convertScaleAbs(levels, alpha=255 / float(white)), cv2.COLOR_GRAY2BGR)
    if not picture.has_transparency_data:
        return cv2.cvtColor(np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB")), cv2.COLOR_RGB2BGR)
    bgra = cv2.cvtColor(np.asarray(picture.convert("RGBA")), cv2.COLOR_RGBA2BGRA)
    return bgra if bgra[..., 3].min() < 255 else cv2.cvtColor(bgra, cv2.COLOR_BGRA2BGR)


def flatten(picture: np.ndarray, backdrop: np.ndarray | int = 255) -> np.ndarray:
    """BGR, with whatever is transparent showing `backdrop`."""
    if picture.shape[2] == 3:
        return picture
    opacity = picture[..., 3:] / np.float32(255)
    return np.rint(picture[..., :3] * opacity + backdrop * (1 - opacity)).astype(np.uint8)


def write_picture(path: Path, image: np.ndarray) -> None:
    """Save a BGR or BGRA image in the format that the suffix names."""
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff"):
        raise RigError(f"{path} does not name a picture format: end it in .png, .jpg, .bmp or .tif.")
    rgb = cv2.cvtColor(image, cv2.COLOR_BGRA2RGBA if image.shape[2] == 4 else cv2.COLOR_BGR2RGB)
    with replacing(path) as file:
        Image.fromarray(rgb).save(file, Image.registered_extensions()[path.suffix.lower()])
