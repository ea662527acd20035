"""Measuring creep from how the arm drifts in long holds.

Fitted with everything else, creep takes up whatever friction the model lacks, and the arm then drifts off its targets.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar

from shapepilot.models.shape.dynamics import CREEP, HIGHEST, LOWEST, Dynamics
from shapepilot.models.shape.episodes import Footage
from shapepilot.models.shape.self_model_fit import Fit, Labels

SETTLED_LAGS, SETTLED_S = 4, 1.5  # both must have passed
MIN_HOLD_S, MIN_TOTAL_S = 1.0, 6.0  # of settled frames


def with_measured_creep(fit: Fit, footage: Footage, labels: Labels) -> Fit:
    """One share for all the channels. Footage with too few long holds leaves the fit as it is."""
    held_s = np.concatenate([episode.held_s() for episode in footage.episodes])
    settled = np.flatnonzero(held_s[labels.frames] > max(SETTLED_S, SETTLED_LAGS * fit.dynamics.slowest_s))
    hold_numbers = np.cumsum(np.diff(held_s, prepend=np.inf) <= 0)[labels.frames[settled]]
    holds = np.split(settled, np.flatnonzero(np.diff(hold_numbers)) + 1)
    holds = [rows for rows in holds if len(rows) and np.ptp(held_s[labels.frames[rows]]) >= MIN_HOLD_S]
    if sum(np.ptp(held_s[labels.frames[rows]]) for rows in holds) < MIN_TOTAL_S:
        return fit

    def creeping(share: float) -> Dynamics:
        parameters = fit.dynamics.parameters.copy()
        parameters[:, CREEP] = share
        return replace(fit.dynamics, parameters=parameters)

    def drift_px(share: float) -> float:
        states = footage.states(creeping(share))[labels.frames]
        misses = [(fit.model.shapes(states[rows])[0] - labels.discs[rows])[..., :2] for rows in holds]
        return sum(float(np.abs(each - each.mean(axis=0)).sum()) for each in misses)

    best = minimize_scalar(drift_px, bounds=(LOWEST[CREEP], HIGHEST[CREEP]), options={"xatol": 2e-3})
    return Fit(fit.model, creeping(best.x), creep_known=True)
