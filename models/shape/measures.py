"""How alike two pictures of an arm are."""

import cv2
import numpy as np

MEASURE_SIDE_PX = 128
FAINT = 20.0  # grey levels; less than this from the background is no arm


def grey(image: np.ndarray) -> np.ndarray:
    """A BGR image as the paper sees it: grey, 128×128."""
    image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return cv2.resize(image, (MEASURE_SIDE_PX, MEASURE_SIDE_PX), interpolation=cv2.INTER_AREA)


def blank_for(picture: np.ndarray) -> int:
    """The grey that shows through a BGRA picture: white, unless that would hide a white stroke."""
    if picture.shape[2] == 3:
        return 255
    ink = picture[picture[..., 3] > 0, :3]
    return 0 if ink.size and ink.min() > 255 - FAINT else 255


def otsu_mask(image: np.ndarray) -> np.ndarray:
    return cv2.threshold(grey(image), 0, 1, cv2.THRESH_OTSU)[1]


def otsu_error(first: np.ndarray, second: np.ndarray) -> float:
    """The share of pixels that differ once each picture is thresholded by Otsu's method."""
    return np.count_nonzero(otsu_mask(first) != otsu_mask(second)) / MEASURE_SIDE_PX**2


def state_error(first: np.ndarray, second: np.ndarray) -> float:
    """The mean absolute difference of the grey pictures, in grey levels."""
    return float(cv2.absdiff(grey(first), grey(second)).mean())


def arm_mask(image: np.ndarray, background: np.ndarray) -> np.ndarray:
    """The pixels, of 128×128, that are more than half way from the background to the arm's colour."""
    size = MEASURE_SIDE_PX, MEASURE_SIDE_PX
    seen, empty = (
        cv2.resize(each, size, interpolation=cv2.INTER_AREA).astype(np.float32) for each in (image, background)
    )
    lit = empty.mean(axis=-1) >= np.median(empty.mean(axis=-1))
    seen /= max(0.1, float(np.median((seen[lit] + 1) / (empty[lit] + 1))))
    change = np.abs(seen - empty).max(axis=-1)
    strongest = np.sort(change, axis=None)[-40]
    if strongest < FAINT:
        return np.zeros(size, bool)
    arm = np.median(seen[change > 0.7 * strongest], axis=0) - empty
    contrast = (arm * arm).sum(axis=-1)
    mask = (((seen - empty) * arm).sum(axis=-1) > 0.5 * contrast) & (contrast > max(FAINT, 0.4 * strongest) ** 2)
    # Slivers along edges that are a little out of line are not arm.
    solid = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    _, blobs, stats, _ = cv2.connectedComponentsWithStats(
        solid if solid.sum() > 0.5 * mask.sum() else mask.view(np.uint8)
    )
    areas = np.r_[0, stats[1:, cv2.CC_STAT_AREA]]
    return mask & (cv2.dilate((areas > 0.2 * areas.max())[blobs].view(np.uint8), np.ones((3, 3), np.uint8)) > 0)


def overlap(first: np.ndarray, second: np.ndarray, background: np.ndarray) -> float | None:
    """Intersection over union of the two arms; None if neither picture shows one."""
    a, b = arm_mask(first, background), arm_mask(second, background)
    return float((a & b).sum() / (a | b).sum()) if (a | b).any() else None


def overlay(target: np.ndarray, view: np.ndarray, pale_arm: bool = False) -> np.ndarray:
    """Two BGR pictures of one size in one: the target's arm in red, the view's in cyan."""
    wanted, seen = (cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in (target, view))
    return cv2.merge([seen, seen, wanted] if pale_arm else [wanted, wanted, seen])
