"""Finding the arm in every frame with no labels: trace, then alternate between fitting the self-model and snapping."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from shapepilot.models.errors import DataError
from shapepilot.models.shape.background import NO_ARM, even_out, first_scene, refined_scene
from shapepilot.models.shape.creep import with_measured_creep
from shapepilot.models.shape.discs import DISCS, ROUND, length_px, sideways_base, smooth_modes
from shapepilot.models.shape.dynamics import Dynamics
from shapepilot.models.shape.episodes import Footage
from shapepilot.models.shape.scene import Scene
from shapepilot.models.shape.self_model_fit import Fit, Labels, improve, straight_rod, with_curved_features
from shapepilot.models.shape.snapping import Sight, Snap
from shapepilot.models.shape.tracing import trace_arm

SCENE_FRAMES, TRACED_FRAMES, STARTS = 240, 500, 3
ROUNDS = (600, 600, 900, 1500, 1500, 3000)  # frames snapped in each round
LINEAR_ROUNDS = 2
ROUND_ADVANTAGE = 0.07  # in squared radii; blur alone makes a small flat tip look nearly round
LOOSE, TIGHT = smooth_modes(1.5, 0.3), smooth_modes(0.4, 0.12)


@dataclass(frozen=True)
class Progress:
    """A usable result; each is better than the one before."""

    scene: Scene
    fit: Fit
    labels: Labels
    error_px: float


def spread(frames: np.ndarray, count: int) -> np.ndarray:
    """At most `count` of `frames`, evenly spread."""
    return frames[np.linspace(0, len(frames) - 1, min(count, len(frames))).astype(int)]


def sight_of(scene: Scene, view: np.ndarray) -> Sight:
    """A frame from the training footage, for which the camera is in its place."""
    return scene.look(even_out(view[None], scene.background)[0])


def learn_arm(footage: Footage, frames: np.ndarray, random: np.random.Generator) -> Iterator[Progress]:
    """Learn from `frames` of the footage, yielding after the first fit and after each of ROUNDS."""
    scene = first_scene(footage.views[spread(frames, SCENE_FRAMES)])
    labels = _trace_all(scene, footage, spread(frames, TRACED_FRAMES))
    fit = _first_fit(scene, footage, labels, random)
    error_px = fit.error_px(footage, labels)
    scene = _rescene(scene, footage, labels)
    yield Progress(scene, fit, labels, error_px)
    traced = labels
    for number, count in enumerate(ROUNDS):
        chosen = traced.frames if number < LINEAR_ROUNDS else spread(frames, count)
        if number in (0, 2, 4):
            fit = _with_best_tip(scene, fit, footage, spread(frames, 300))
        labels = _snap_all(scene, fit, footage, chosen, traced, LOOSE if error_px > 0.6 else TIGHT)
        if number == LINEAR_ROUNDS:
            fit = replace(fit, model=with_curved_features(fit.model, random))
        if number > LINEAR_ROUNDS:
            fit = with_measured_creep(fit, footage, labels)
        fit = improve(fit, footage, labels, 8 if number < LINEAR_ROUNDS else 3)
        error_px = fit.error_px(footage, labels)
        if number in (0, 1, 2, 3):
            scene = replace(_rescene(scene, footage, labels), base=np.median(labels.discs[:, 0, :2], axis=0))
        yield Progress(scene, fit, labels, error_px)


def _trace_all(scene: Scene, footage: Footage, frames: np.ndarray) -> Labels:
    found = {}
    for frame in frames:
        sight = sight_of(scene, footage.views[frame])
        if (discs := trace_arm(sight, scene.base, scene.radius)) is not None:
            # A trace is too rough for the width, which tells depth.
            discs[:, 2] = sight.snap(discs, 1.0, LOOSE * np.r_[np.full(14, 0.3), 3, 3, 3], 2).discs[:, 2]
            found[frame] = discs
    if len(found) < 0.3 * len(frames):
        raise DataError(NO_ARM)
    return Labels(np.array(list(found)), np.array(list(found.values())), np.ones((len(found), DISCS)))


def _first_fit(scene: Scene, footage: Footage, labels: Labels, random: np.random.Generator) -> Fit:
    length = float(np.median([length_px(discs) for discs in labels.discs]))
    dynamics = Dynamics.typical(footage.channels)
    # Bending towards the camera moves no disc at first order, so the fit needs a push to leave the plane:
    # towards the camera for the channels that make the arm look wider or, where none does, at random.
    states = footage.states(dynamics)[labels.frames]
    widening = np.linalg.lstsq(states - states.mean(axis=0), labels.discs[:, DISCS // 2 :, 2].mean(axis=1))[0]
    pushes = [widening - widening.mean(), *random.standard_normal((STARTS - 1, footage.channels))]
    starts = [Fit(straight_rod(scene, length, push / (push.std() + 1e-9)), dynamics) for push in pushes]
    fits = [improve(start, footage, labels, 15) for start in starts]
    return improve(min(fits, key=lambda fit: fit.error_px(footage, labels)), footage, labels, 10)


def _rescene(scene: Scene, footage: Footage, labels: Labels) -> Scene:
    chosen = spread(np.arange(len(labels.frames)), SCENE_FRAMES)
    return refined_scene(scene, footage.views[labels.frames[chosen]], labels.discs[chosen])


def _snap_prediction(sight: Sight, fit: Fit, state: np.ndarray, modes: np.ndarray) -> Snap:
    discs, cap, jacobian, *_ = fit.model.linearise(state)
    return sight.snap(discs, cap, np.hstack([0.02 * jacobian, modes]), 6, reach_px=5)


def _snap_all(
    scene: Scene, fit: Fit, footage: Footage, frames: np.ndarray, traced: Labels, modes: np.ndarray
) -> Labels:
    states, traces = footage.states(fit.dynamics), dict(zip(traced.frames, traced.discs, strict=True))
    snaps, modes = [], np.column_stack([modes, sideways_base(scene.heading, 0.5)])
    for frame in frames:
        sight = sight_of(scene, footage.views[frame])
        snap = _snap_prediction(sight, fit, states[frame], modes)
        if snap.mismatch_px > 0.15 * sight.area_px and frame in traces:
            other = sight.snap(traces[frame], fit.model.linearise(states[frame])[1], LOOSE, 5)
            snap = other if other.mismatch_px < 0.8 * snap.mismatch_px else snap
        snaps.append(snap)
    mismatch = np.array([snap.mismatch_px for snap in snaps])
    believed = 1 / (1 + (mismatch / (2 * np.median(mismatch) + 1)) ** 4)
    trust = believed[:, None] * (0.2 + 0.8 * np.array([snap.visible for snap in snaps]))
    return Labels(frames, np.array([snap.discs for snap in snaps]), trust)


def _with_best_tip(scene: Scene, fit: Fit, footage: Footage, frames: np.ndarray) -> Fit:
    """Choose between a flat tip and a round one, which decides where the centre line ends. Side views tell best."""
    states = footage.states(fit.dynamics)
    side_on = frames[np.argsort(np.abs(fit.model.shapes(states[frames])[1]))[: len(frames) // 4]]
    fits = [replace(fit, model=replace(fit.model, mount=np.r_[fit.model.mount[:-1], cap])) for cap in (0.0, ROUND)]
    advantages = []
    for frame in side_on:
        sight = sight_of(scene, footage.views[frame])
        flat, rounded = (_snap_prediction(sight, each, states[frame], LOOSE) for each in fits)
        advantages.append((flat.mismatch_px - rounded.mismatch_px) / rounded.discs[-1, 2] ** 2)
    return fits[int(np.median(advantages) > ROUND_ADVANTAGE)]
