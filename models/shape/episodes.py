"""What training learns from: frames and commands, paired by time."""

from dataclasses import dataclass

import numpy as np

from shapepilot.models.shape.dynamics import Dynamics


@dataclass(frozen=True)
class Episode:
    """One run. Every command is kept, as a share of its channel's range; the frames may be fewer."""

    commands: np.ndarray  # (ticks, channels)
    times_s: np.ndarray | None  # (ticks,); without times, each frame shows the arm settled at its command
    frame_ticks: np.ndarray  # (frames,)
    frame_ages_s: np.ndarray  # (frames,)

    def states(self, dynamics: Dynamics) -> np.ndarray:
        """The actuators' state in each frame."""
        if self.times_s is None:
            return self.commands[self.frame_ticks]
        return dynamics.states(self.times_s, self.commands, self.times_s[self.frame_ticks] - self.frame_ages_s)

    def held_s(self) -> np.ndarray:
        """For each frame, how long the command has stayed as it is."""
        if self.times_s is None:
            return np.zeros(len(self.frame_ticks))
        changed = np.r_[True, np.abs(np.diff(self.commands, axis=0)).max(axis=1) > 1e-4]
        return (self.times_s - np.maximum.accumulate(np.where(changed, self.times_s, -np.inf)))[self.frame_ticks]


@dataclass(frozen=True)
class Footage:
    episodes: list[Episode]
    views: np.ndarray  # (frames, height, width, 3) uint8, of all the episodes in turn

    @property
    def channels(self) -> int:
        return self.episodes[0].commands.shape[1]

    @property
    def timed(self) -> bool:
        return any(episode.times_s is not None for episode in self.episodes)

    def states(self, dynamics: Dynamics) -> np.ndarray:
        return np.concatenate([episode.states(dynamics) for episode in self.episodes])

    def held_out(self) -> np.ndarray:
        """A tenth of the frames, in five stretches: neighbouring frames are too alike to test each other."""
        return np.arange(len(self.views)) * 50 // len(self.views) % 10 == 7
