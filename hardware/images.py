"""Picture files, as people save them."""

import io
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.files import write_atomically

MAX_PIXELS = 64_000_000


def read_picture(path: Path) -> np.ndarray:
    """An upright 8-bit picture: BGRA if any of it is transparent, otherwise BGR."""
    too_large = RigError(f"{path} has more than {MAX_PIXELS // 10**6} million pixels: save it at a smaller size.")
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(path) as file,
        ):
            if file.width * file.height > MAX_PIXELS:
                raise too_large
            picture = ImageOps.exif_transpose(file)
    except FileNotFoundError:
        raise RigError(f"There is no picture at {path}: check the path.") from None
    except Image.DecompressionBombError:
        raise too_large from None
    except (UnidentifiedImageError, OSError, SyntaxError, ValueError):
        raise RigError(f"{path} cannot be read as a picture: save it again as PNG, JPEG, BMP or TIFF.") from None
    if picture.mode.startswith("I"):  # Pillow would clip 16 bits to 255, not scale them
        picture = Image.fromarray(cv2.convertScaleAbs(np.asarray(picture, np.float32), alpha=1 / 257))
    bgra = cv2.cvtColor(np.asarray(picture.convert("RGBA")), cv2.COLOR_RGBA2BGRA)
    return bgra if bgra[..., 3].min() < 255 else np.ascontiguousarray(bgra[..., :3])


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
    encoded = io.BytesIO()
    rgb = cv2.cvtColor(image, cv2.COLOR_BGRA2RGBA if image.shape[2] == 4 else cv2.COLOR_BGR2RGB)
    Image.fromarray(rgb).save(encoded, Image.registered_extensions()[path.suffix.lower()])
    write_atomically(path, encoded.getvalue())
