"""From a rig's recordings to what training learns from."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from shapepilot.controllers.shape.store import Range
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.recording import Recording, read_details
from shapepilot.hardware.rig import Rig
from shapepilot.hardware.settings import View
from shapepilot.models.shape.episodes import Episode, Footage

TRAINING_KINDS = ("babble", "import")


def load_footage(rig: Rig, paths: Sequence[Path] | None, max_frames: int) -> Footage:
    """Those recordings or, by default, all the babbling that suits the rig as it now is. Frames are thinned evenly."""
    for path in paths or []:
        if not _suits(rig, path):
            raise RigError(f"{path.name} was recorded with other channels or another crop: leave it out.")
    chosen = paths or [path for path in _babbling(rig) if _suits(rig, path)]
    runs = [run for run in map(Recording, chosen) if len(run) > 1]
    if not runs:
        since = " with these channels and this crop" if _babbling(rig) else ""
        raise RigError(f"The rig in {rig.folder} has not babbled{since}: run `shapepilot babble` first.")
    shapes = [next(run.views([0])).shape for run in runs]
    shape = shapes[-1]  # the camera may have been changed for one of other proportions
    runs = [run for run, own in zip(runs, shapes, strict=True) if own == shape]

    stride = max(1.0, sum(map(len, runs)) / max_frames)
    scale = Range.between(rig.limits.minimum, rig.limits.maximum)
    episodes = []
    for run in runs:
        rows = np.arange(0, len(run) - 1e-6, stride).astype(int)
        times_s = run.times_s if run.details.get("timed", True) else None
        episodes.append(Episode(np.ascontiguousarray(scale.share(run.commands)), times_s, rows, run.frame_ages_s[rows]))
    views = (view for run, episode in zip(runs, episodes, strict=True) for view in run.views(episode.frame_ticks))
    count = sum(len(episode.frame_ticks) for episode in episodes)
    return Footage(episodes, np.fromiter(views, np.dtype((np.uint8, shape)), count))


def _babbling(rig: Rig) -> list[Path]:
    return sorted(path for kind in TRAINING_KINDS for path in rig.recordings.glob(f"[!.]*_{kind}.mcap"))


def _suits(rig: Rig, path: Path) -> bool:
    settings = read_details(path)["settings"]
    same_view = View.model_validate(settings["view"]) == rig.settings.view
    return same_view and settings["actuators"]["channels"] == rig.settings.actuators.channels
