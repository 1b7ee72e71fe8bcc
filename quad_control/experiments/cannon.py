"""The first paper's toy cannon (its section 3.2): choose the angle and speed that hit a given distance."""

import numpy as np
from scipy.special import lambertw

from quad_control.core.scalar import GRAVITY
from quad_control.learning.kernel_regression import CostRegression

WIND, RANGE, CENTRES = 1.0, 3.0, 25  # m/s, m and Gaussians, as in the paper
# The paper gives none of these.
DRAG = 0.5  # 1/s
PRIOR, SPREAD = np.array([np.pi / 4, 3.5]), np.array([0.15, 1.0])  # rad and m/s
WIDTH = 3.0  # of a Gaussian, in spacings
LEAST_COST = 1e-6  # m²; a perfect shot would weigh infinitely much


def impact(angle: float, speed: float) -> float:
    """Where the ball lands, under Stokes's drag."""
    climb = speed * np.sin(angle)
    if climb < 1e-3:
        return 0.0
    ratio = 1.0 + DRAG * climb / GRAVITY
    time = (ratio + lambertw(-ratio * np.exp(-ratio)).real) / DRAG
    return float(WIND * time + (speed * np.cos(angle) - WIND) * (1.0 - np.exp(-DRAG * time)) / DRAG)


def features(target: float) -> np.ndarray:
    """Equations 26 and 27."""
    bumps = np.exp(-0.5 * ((target / RANGE * (CENTRES - 1) - np.arange(CENTRES)) / WIDTH) ** 2)
    return bumps / bumps.sum()


def costs(seed: int, episodes: int, weight_variance: float | None = None) -> np.ndarray:
    """Equation 18 for each shot of one run of CrKR, or of We-CrKR with that `weight_variance`."""
    rng, regression = np.random.default_rng(seed), CostRegression(CENTRES, 2, weight_variance)
    step = SPREAD / np.linalg.norm(features(RANGE / 2))
    found = []
    for target in rng.uniform(0.0, RANGE, episodes):
        context = features(target)
        mean, spread = regression.predict(context)
        shot = mean + spread * rng.standard_normal(2)
        found.append((impact(*(PRIOR + step * shot)) - target) ** 2)
        regression.add(context, shot, 1.0 / max(found[-1], LEAST_COST))
    return np.array(found)
