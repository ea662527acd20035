"""How alike two pictures of an arm are."""

import cv2
import numpy as np

MEASURE_SIDE_PX = 128


def grey(image: np.ndarray) -> np.ndarray:
    """A BGR image as the paper sees it: grey, 128×128."""
    image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return cv2.resize(image, (MEASURE_SIDE_PX, MEASURE_SIDE_PX), interpolation=cv2.INTER_AREA)


def otsu_mask(image: np.ndarray) -> np.ndarray:
    return cv2.threshold(grey(image), 0, 1, cv2.THRESH_OTSU)[1]


def otsu_error(first: np.ndarray, second: np.ndarray) -> float:
    """The share of pixels that differ once each picture is thresholded by Otsu's method."""
    return np.count_nonzero(otsu_mask(first) != otsu_mask(second)) / MEASURE_SIDE_PX**2


def state_error(first: np.ndarray, second: np.ndarray) -> float:
    """The mean absolute difference of the grey pictures, in grey levels."""
    return float(cv2.absdiff(grey(first), grey(second)).mean())


def overlay(target: np.ndarray, view: np.ndarray, pale_arm: bool = False) -> np.ndarray:
    """Two BGR pictures of one size in one: the target's arm in red, the view's in cyan."""
    wanted, seen = (cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in (target, view))
    return cv2.merge([seen, seen, wanted] if pale_arm else [wanted, wanted, seen])
