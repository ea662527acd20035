"""Fitting the residual's Gaussian process: its length scales and noise, by marginal likelihood."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize

from shapepilot.models.ctr.residual import similarity

# Log-normal priors. A hundred poses cannot settle every length scale by themselves.
_USUAL_SCALE, _SCALE_SPREAD = 2.5, 0.7  # in standard deviations of the joint
_USUAL_NOISE, _NOISE_SPREAD = 0.1, 2.5  # as a share of the signal's variance


@dataclass(frozen=True)
class Process:
    """Groups of three outputs (position, and perhaps orientation) that share their length scales."""

    length_scales: np.ndarray  # (joints,)
    noise: np.ndarray  # (groups,) as a share of the signal's variance
    signal: np.ndarray  # (groups,) standard deviation

    def whiteners(self, joints: np.ndarray) -> list[np.ndarray]:
        """For each group, the matrix that makes its misses at these joints independent, of unit variance."""
        kernel, identity = similarity(joints, joints, self.length_scales), np.eye(len(joints))
        factors = [linalg.cholesky(kernel + noise * identity, lower=True) for noise in self.noise]
        return [linalg.inv(factor) / signal for factor, signal in zip(factors, self.signal, strict=True)]

    def weights(self, centres: np.ndarray, joints: np.ndarray, misses: np.ndarray) -> np.ndarray:
        """(centres, 6) that best explain `misses`. With a centre at every row this is the exact posterior mean."""
        values, vectors = linalg.eigh(similarity(centres, centres, self.length_scales))
        basis = vectors[:, values > 1e-8] / np.sqrt(values[values > 1e-8])
        features = similarity(joints, centres, self.length_scales) @ basis
        result = np.zeros((len(centres), 6))
        for group, noise in enumerate(self.noise):
            columns = slice(3 * group, 3 * group + 3)
            normal = features.T @ features + noise * np.eye(basis.shape[1])
            result[:, columns] = basis @ linalg.solve(normal, features.T @ misses[:, columns], assume_a="pos")
        return result


def fit_process(joints: np.ndarray, misses: np.ndarray) -> Process:
    """`misses` is (rows, 3) or (rows, 6)."""
    size, groups = joints.shape[1], np.hsplit(misses, misses.shape[1] // 3)
    spread = joints.std(axis=0)
    spread[::2] = np.sqrt(np.exp(1j * joints[:, ::2]).var(axis=0))
    usual = np.log(np.r_[_USUAL_SCALE * np.maximum(spread, 1e-3), [_USUAL_NOISE] * len(groups)])
    doubt = np.r_[[_SCALE_SPREAD] * size, [_NOISE_SPREAD] * len(groups)]
    apart = joints.T[:, :, None] - joints.T[:, None]
    apart[::2] = 2 * np.sin(apart[::2] / 2)
    squares = (apart**2).reshape(size, -1)
    signal = np.ones(len(groups))

    def surprise(logs: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log posterior with the signal's variance at its best, and its gradient."""
        scales, noises = np.exp(logs[:size]), np.exp(logs[size:])
        kernel = similarity(joints, joints, scales)
        total, gradient = (((logs - usual) / doubt) ** 2).sum() / 2, (logs - usual) / doubt**2
        for group, (values, noise) in enumerate(zip(groups, noises, strict=True)):
            factor = linalg.cho_factor(kernel + noise * np.eye(len(joints)))
            inverse = linalg.cho_solve(factor, np.eye(len(joints)))
            solved = inverse @ values
            variance = (values * solved).mean() + 1e-12
            signal[group] = np.sqrt(variance)
            total += values.size / 2 * np.log(variance) + 3 * np.log(factor[0].diagonal()).sum()
            pull = (3 * inverse - solved @ solved.T / variance) / 2
            gradient[:size] += squares @ (pull * kernel).ravel() / scales**2
            gradient[size + group] += noise * pull.trace()
        return total, gradient

    bounds = optimize.Bounds(usual - 3 * doubt, usual + 3 * doubt)
    logs = optimize.minimize(surprise, usual, jac=True, bounds=bounds, options={"ftol": 1e-6}).x
    surprise(logs)
    return Process(np.exp(logs[:size]), np.exp(logs[size:]), signal)
