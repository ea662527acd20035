"""What each learned model minimises, with its size and its optimiser's settings."""

from collections.abc import Callable

import numpy as np
import torch
from torch.nn import functional

from shapepilot.models.ctr import flow, network, paper, poses
from shapepilot.models.ctr.dataset import Dataset
from shapepilot.models.ctr.fitting import Objective, Tensors
from shapepilot.models.ctr.limits import Limits
from shapepilot.models.ctr.targets import Kind, Targets

JOINT_WEIGHT, TWIST_WEIGHT = 1.0, 1.0  # λ_q and λ_ξ of equation 3, on standardized values; the paper gives none
PAPER_LEARNING_RATE, PAPER_BATCH, PAPER_EPOCHS = 2e-4, 1024, 1000
# The paper's settings are for hours. Given minutes, its models end far better with these.
SHORT_LEARNING_RATE, SHORT_BATCH = 2e-3, 256
_LEVER_MM = 60.0  # an error of one radian in an axis weighs as much as this error in position
_KIND_ODDS = {Kind.POSITION: 1.0, Kind.TIP: 4.0, Kind.POINTS: 1.0, Kind.SHAPE: 1.0, Kind.FRAMES: 1.0}  # by difficulty


def _apply(weights: Tensors, inputs: torch.Tensor) -> torch.Tensor:
    return network.apply(weights, inputs, functional.silu).float()


def _levers(tubes: int) -> np.ndarray:
    return np.tile(np.repeat([_LEVER_MM, _LEVER_MM, 1.0], 3), tubes).astype(np.float32)


def forward_objective(data: Dataset, limits: Limits, rng: np.random.Generator) -> Objective:
    """Joints → frames. It is small, so that it averages the sensors' noise and does not learn it."""
    code, features = network.encode_joints(data.joints, limits), network.frame_features(data.frames)
    weights = network.untrained(code.shape[1], features.shape[1], 96, 3, rng)
    weights |= network.statistics("joints", code) | network.statistics("features", features)

    def loss(weights: Tensors, inputs: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
        miss_mm = (network.restored(weights, "features", _apply(weights, inputs)) - wanted) * weights["levers"]
        return functional.huber_loss(miss_mm, torch.zeros_like(miss_mm), delta=1.5)  # trackers give outliers

    arrays = (network.standardized(weights, "joints", code), features)
    batch, decay = int(np.clip(len(data) // 32, 32, 512)), 7 / len(data) ** 0.5  # few rows need more smoothing
    return Objective(weights, arrays, loss, 8e-3, batch, decay, exact=True, fixed={"levers": _levers(limits.tubes)})


def flow_objective(data: Dataset, limits: Limits, rng: np.random.Generator) -> Objective:
    """Flow matching on straight paths, at the times that the sampler visits, with a random kind of target a row."""
    features = network.frame_features(data.frames)
    weights = network.untrained(flow.input_size(limits.tubes), 2 * limits.tubes, 160, 3, rng)
    weights |= network.statistics("features", features)

    def loss(weights: Tensors, unit: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        kind = torch.multinomial(weights["odds"], len(unit), replacement=True)
        time = torch.randint(flow.STEPS, (len(unit), 1), device=unit.device) / flow.STEPS
        noise = flow.NOISE_SCALE * torch.randn_like(unit)
        inputs = [
            torch.lerp(noise, unit, time),
            flow.time_feature(time),
            features * weights["masks"][kind],
            functional.one_hot(kind, len(Kind)),
        ]
        return functional.mse_loss(_apply(weights, torch.cat(inputs, dim=1)), unit - noise)

    arrays = (limits.to_unit(data.joints), network.standardized(weights, "features", features))
    fixed = {"masks": flow.masks(limits.tubes), "odds": np.array([_KIND_ODDS[kind] for kind in Kind], np.float32)}
    return Objective(weights, arrays, loss, 4e-3, 512, fixed=fixed)


def paper_objective(
    method: str, data: Dataset, limits: Limits, forward: network.Weights | None, full: bool, rng: np.random.Generator
) -> Objective:
    """A row of Table I; `full` takes the paper's learning rate and batch. IK-Cycle needs the `forward` model."""
    recipe, joints = paper.RECIPES[method], 3 * limits.tubes
    given = paper.conditions(Targets(recipe.kind, data.frames))
    target = network.encode_joints(data.joints, limits)
    if recipe.with_twists:
        target = np.hstack([target, poses.to_twists(data.frames)])
    fixed = {}
    loss: Callable[..., torch.Tensor]
    size = given.shape[1] + (target.shape[1] + paper.step_features().shape[1]) * recipe.diffuses
    weights = network.untrained(size, target.shape[1], recipe.width, recipe.depth, rng)
    weights |= network.statistics("condition", given) | network.statistics("target", target)
    wanted = network.standardized(weights, "target", target)
    weights["target.range"] = np.stack([wanted.min(axis=0), wanted.max(axis=0)])
    if recipe.diffuses:
        loss = _denoising_loss
        fixed = {
            "shares": paper.signal_shares().astype(np.float32),
            "clock": paper.step_features(),
            "lambdas": np.where(np.arange(target.shape[1]) < joints, JOINT_WEIGHT, TWIST_WEIGHT).astype(np.float32),
        }
    elif method == "ik-cycle":
        assert forward is not None
        loss, wanted = _cycle_loss, network.frame_features(data.frames[:, :1])
        fixed = {f"forward/{name}": array for name, array in forward.items()} | {"levers": _levers(1)}
    else:
        loss = _regression_loss
    rate, batch = (PAPER_LEARNING_RATE, PAPER_BATCH) if full else (SHORT_LEARNING_RATE, SHORT_BATCH)
    arrays = (network.standardized(weights, "condition", given), wanted)
    return Objective(weights, arrays, loss, rate, batch, exact=not recipe.diffuses, fixed=fixed)


def _denoising_loss(weights: Tensors, given: torch.Tensor, clean: torch.Tensor) -> torch.Tensor:
    """Equation 3."""
    step = torch.randint(paper.TRAINING_STEPS, (len(clean),), device=clean.device)
    share, noise = weights["shares"][step, None], torch.randn_like(clean)
    noisy = share.sqrt() * clean + (1 - share).sqrt() * noise
    guess = _apply(weights, torch.cat([noisy, weights["clock"][step], given], dim=1))
    return (weights["lambdas"] * (guess - noise) ** 2).mean()


def _regression_loss(weights: Tensors, given: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    return functional.mse_loss(_apply(weights, given), wanted)


def _cycle_loss(weights: Tensors, given: torch.Tensor, tip: torch.Tensor) -> torch.Tensor:
    """The tip's error through the frozen forward model, which means something only inside the data's range."""
    forward = {name.removeprefix("forward/"): tensor for name, tensor in weights.items() if "/" in name}
    guess = _apply(weights, given)
    inside = guess.clamp(*weights["target.range"])
    cosine, sine, gaps = network.restored(weights, "target", inside).chunk(3, dim=1)
    length = torch.hypot(cosine, sine)
    code = torch.cat([cosine / length, sine / length, gaps], dim=1)
    features = _apply(forward, (code - forward["joints.mean"]) / forward["joints.scale"])
    miss_mm = (network.restored(forward, "features", features)[:, :9] - tip) * weights["levers"]
    return (miss_mm**2).mean() + 10 * ((guess - inside) ** 2).mean() + 10 * ((length - 1) ** 2).mean()
