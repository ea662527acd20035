"""Learning the scene from babbling: the empty background, the arm's colours and its base."""

from dataclasses import replace

import cv2
import numpy as np

from shapepilot.models.errors import DataError
from shapepilot.models.shape.discs import DISCS, outline_distance
from shapepilot.models.shape.scene import Scene
from shapepilot.models.shape.tracing import disc_kernel, ridge_radius

NO_ARM = (
    "No moving arm was found in the frames: check that the air is on, that the arm is inside the crop "
    "and that it stands out from its background, then babble again."
)
TOO_LITTLE_MOTION = "There is too little motion: raise the amplitude or the limits, or crop closer to the arm."
MIN_SWEPT = 0.03  # of the view; about the area of the arm itself
MAX_COLOURS, SAME_COLOUR, OTHER_COLOUR_SHARE = 5, 15, 0.12  # grey levels; of the main colour's area
SELDOM = 0.04  # a pixel that is uncovered in fewer frames than this share is taken as never seen


def even_out(views: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Views (frames, height, width, 3) as float32, each scaled to the reference's light."""
    sample = reference[1::4, 1::4].sum(axis=-1)
    lit = sample >= np.percentile(sample, 50)
    ratios = views[:, 1::4, 1::4][:, lit].sum(axis=-1) / np.maximum(sample[lit], 1)
    gains = np.median(ratios, axis=1) if sample[lit].mean() > 30 else np.ones(len(views))
    return views / np.maximum(gains, 0.05).astype(np.float32)[:, None, None, None]


def first_scene(views: np.ndarray) -> Scene:
    """A scene from the views alone. The root of the arm, which never leaves its place, is still in its background."""
    images = even_out(views, np.median(views[:: 1 + len(views) // 60], axis=0))
    median = np.median(images, axis=0)
    deviation = _distance(images, median)
    noise = float(np.median(deviation[:, ::3, ::3])) * 1.2
    large = _large_changes(deviation, noise)
    often = (large.mean(axis=0) > 0.3).view(np.uint8)  # beside the root, which the median holds
    colours = _arm_colours(images, median, large, cv2.dilate(often, disc_kernel(7)) > 0)
    colour, uncovered = colours[0], _uncover(images, median, colours, noise)
    background = np.where(cv2.dilate(often, disc_kernel(15))[..., None], uncovered, median)
    # Until the shadow has been seen, anything short of half way to a dark arm's colour may be one.
    shadow = float(np.clip(0.5 + 0.5 * colour.mean() / (np.median(background) + 1), 0.5, 1.0))
    nowhere = np.zeros(median.shape[:2], np.uint8)
    scene = Scene(
        background, colour, noise, shadow if shadow < 1 else 0.4, np.zeros(2), np.zeros(2), 0.0, nowhere, nowhere
    )
    masks = np.stack([np.multiply(*scene.coverage(image)) > 0.4 for image in images])
    scene = replace(scene, radius=ridge_radius(masks))
    if (masks.mean(axis=0) > 0.01).mean() < MIN_SWEPT:
        raise DataError(TOO_LITTLE_MOTION)
    base, heading = _find_base(masks.mean(axis=0), _unlike(median, colours), scene)
    # A strip that never changes, with the arm seen on both sides of it, may be a post in front.
    swept = (masks.mean(axis=0) > 0.01).view(np.uint8)
    blind = cv2.morphologyEx(swept, cv2.MORPH_CLOSE, disc_kernel(4 * scene.radius + 3)) * ~masks.any(axis=0)
    return replace(scene, base=base, heading=heading, blind=blind)


def refined_scene(scene: Scene, views: np.ndarray, chains: np.ndarray) -> Scene:
    """Given where the arm is in each view: the background where it is uncovered, and the depth of the shadow."""
    images = even_out(views, scene.background)
    size, chains = images.shape[1:3], chains.copy()
    # While the root is still in the background its discs come out thin, so it is taken to be as wide as the middle.
    root = slice(DISCS // 3)
    chains[:, root, 2] = np.maximum(chains[:, root, 2], np.median(chains[:, DISCS // 2, 2]))
    distances = np.stack([outline_distance(chain, size, margin=4) for chain in chains])
    covered = distances < 1.5
    free = len(images) - covered.sum(axis=0)
    # Covered samples sort to the end, so the rest are picked by rank.
    ranked = np.where(covered[..., None], np.float32(1e4), images).transpose(1, 2, 3, 0).copy()
    ranked.sort(axis=-1)
    usual, lit = (
        np.take_along_axis(ranked, (np.maximum(free - 1, 0) * rank // 100)[..., None, None], axis=-1)[..., 0]
        for rank in (60, 96)
    )
    # Beside the root the shadow is there most of the time.
    lift = (lit - 2 * scene.noise + 5) / (usual + 5)
    shadowed = (
        (np.ptp(lift, axis=-1) < 0.15) & (lift.min(axis=-1) > 1) & (lift.max(axis=-1) < 1.2 / scene.darkest_shadow)
    )
    background = np.where(shadowed[..., None], lit - 2 * scene.noise, usual)
    _fill_across(background, free < max(3, SELDOM * len(images)), scene.heading)
    # A tip of another colour may not be among the discs yet, and must not be taken for the deepest shadow.
    from_tip = np.linalg.norm(np.indices(size)[::-1] - chains[::4, -1, :2, None, None], axis=1)
    shadow = _darkest_shadow(images[::4], background, (distances[::4] > 3) & (from_tip > 4 * scene.radius))
    change = _distance(images, background)
    disturbed = (change > 4 + 3 * scene.noise).mean(axis=0) > 0.3
    steady = 1 - cv2.dilate((disturbed | (free < 0.7 * len(images))).astype(np.uint8), disc_kernel(5))
    inside = distances < -0.5
    hides = (inside & (change < 8 + 4 * scene.noise)).sum(axis=0) > np.maximum(3, 0.9 * inside.sum(axis=0))
    hides &= _distance(background, scene.colour) > 20  # where the arm would not show anyway, its tip still may
    blind = cv2.dilate(cv2.morphologyEx(hides.view(np.uint8), cv2.MORPH_OPEN, disc_kernel(3)), disc_kernel(3))
    radius = float(np.median(chains[..., 2]))
    return replace(scene, background=background, steady=steady, blind=blind, darkest_shadow=shadow, radius=radius)


def _distance(images: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Root mean square over the three colours."""
    difference = images - other
    return np.sqrt(np.einsum("...c,...c->...", difference, difference) / 3)


def _unlike(images: np.ndarray, colours: list[np.ndarray]) -> np.ndarray:
    return np.min([_distance(images, colour) for colour in colours], axis=0)


def _large_changes(deviation: np.ndarray, noise: float) -> np.ndarray:
    clear = deviation[deviation > 8 + 5 * noise]
    if clear.size < 8 * len(deviation):
        raise DataError(NO_ARM)
    # Otsu's split parts the arm from its shadow and its blurred edges.
    split = cv2.threshold(clear.clip(0, 255).astype(np.uint8)[None], 0, 1, cv2.THRESH_OTSU)[0]
    return deviation > max(split, clear.min() - 1)


def _arm_colours(images: np.ndarray, median: np.ndarray, large: np.ndarray, often: np.ndarray) -> list[np.ndarray]:
    """The main colour, then those of any bands or other sections."""
    # Where the median holds the arm, it is the background that deviates.
    passing = large & ~often
    main = np.median(images[passing if passing.sum() > 0.1 * large.sum() else large], axis=0)
    rest, most = images[large][:: 1 + large.sum() // 1000], 0
    colours: list[np.ndarray] = []
    for _ in range(MAX_COLOURS):
        alike = _distance(rest[:, None], rest) < SAME_COLOUR
        if alike.sum(axis=1).max(initial=0) <= OTHER_COLOUR_SHARE * most:
            break
        commonest = rest[alike[alike.sum(axis=1).argmax()]]
        colour, most = np.median(commonest, axis=0), max(most, len(commonest))
        is_background = (_distance(median[~often], colour) < 2 * SAME_COLOUR).mean() > 0.1
        if not (colours and is_background):
            colours.append(colour)
        rest = rest[_distance(rest, colour) > 3 * SAME_COLOUR]
    return sorted(colours, key=lambda each: float(_distance(each, main))) if len(colours) > 1 else [main]


def _uncover(images: np.ndarray, median: np.ndarray, colours: list[np.ndarray], noise: float) -> np.ndarray:
    """The median, except where it holds the arm: there, the samples least like the arm."""
    unlike = _unlike(images, colours)
    farthest = np.quantile(unlike, 1 - SELDOM, axis=0)
    hidden = (_unlike(median, colours) < 0.7 * farthest) & (farthest > 20 + 5 * noise)
    chosen = unlike[:, hidden] >= 0.85 * farthest[hidden]
    background = median.copy()
    background[hidden] = (images[:, hidden] * chosen[..., None]).sum(axis=0) / chosen.sum(axis=0)[:, None]
    return background


def _find_base(occupancy: np.ndarray, unlike: np.ndarray, scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """From where the arm is most often, follow its bar in the median picture away from the swept area.

    `unlike` is how far that picture is from the arm's colours.
    """
    radius = scene.radius
    smooth = cv2.GaussianBlur(occupancy, (0, 0), 0.6 * radius)
    point = np.array(np.unravel_index(smooth.argmax(), smooth.shape)[::-1], float)
    offsets = np.indices(smooth.shape)[::-1].transpose(1, 2, 0) - point
    reach = np.linalg.norm(offsets, axis=-1)
    # The root thins out of the occupancy, so the swept area lies ahead.
    ahead = np.sqrt(occupancy) * (reach < 6 * radius + 4)
    heading = np.einsum("yx,yxc->c", ahead, offsets)
    heading /= np.linalg.norm(heading) + 1e-9

    limit = 0.5 * np.average(_distance(scene.background, scene.colour), weights=ahead)
    bar = ((unlike < limit) | (occupancy > 0.5)).astype(np.float32)
    across = np.linspace(-2.5 * radius - 2, 2.5 * radius + 2, 81)
    side, centres, misses = np.array([-heading[1], heading[0]]), [point], 0.0
    while misses < radius and (point > -0.5).all() and (point < np.array(bar.shape[::-1]) - 0.5).all():
        inside = _sample(bar, point + across[:, None] * side) > 0.5
        runs = np.cumsum(~inside)
        nearest = np.argmin(np.where(inside, np.abs(across), np.inf))
        run = across[inside & (runs == runs[nearest])]
        if run.size and abs(across[nearest]) < radius and 0.8 * radius < np.ptp(run) < 3.2 * radius + 1:
            point = point + 0.5 * run.mean() * side
            centres.append(point)
            misses = 0.0
        else:
            misses += 0.5
        point = point - 0.5 * heading
    run_up = centres[0] - centres[-1]
    heading = heading * 3 * radius + run_up  # a long bar tells the heading better than the swept area does
    return centres[-1], heading / np.linalg.norm(heading)


def _sample(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    return cv2.remap(image, points[None].astype(np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]


def _fill_across(background: np.ndarray, unseen: np.ndarray, heading: np.ndarray) -> None:
    """Paint over the arm's root from either side of it, which keeps the edge of the mount straight."""
    height, width = unseen.shape
    steps = np.arange(1, max(height, width))[:, None] * np.array([heading[0], -heading[1]])
    for pixel in np.argwhere(unseen):
        total, weight = np.zeros(3), 1e-9
        for way in (steps, -steps):
            rows, columns = np.clip(np.rint(pixel + way).astype(int), 0, (height - 1, width - 1)).T
            for first in np.flatnonzero(~unseen[rows, columns])[:1]:
                total += background[rows[first], columns[first]] / (1 + first)
                weight += 1 / (1 + first)
        background[tuple(pixel)] = total / weight


def _darkest_shadow(images: np.ndarray, background: np.ndarray, clear: np.ndarray) -> float:
    """From the pixels that are `clear` of the arm, with a margin."""
    brightness = background.sum(axis=-1)
    lit = brightness > np.clip(0.8 * np.median(brightness), 100, 200)
    light = (images.sum(axis=-1) / np.maximum(brightness, 1))[clear & lit]
    shaded = light[light < 0.88]
    return min(0.75, float(np.percentile(shaded, 8))) if shaded.size > 30 * len(images) else 0.75
