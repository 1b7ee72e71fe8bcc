"""A flyable curve from closely spaced samples, which may be noisy or jump."""

import numpy as np

from quad_control.trajectory.curve import Curve, hold
from quad_control.trajectory.limits import Limits, slowdown
from quad_control.trajectory.source import Route
from quad_control.trajectory.spline import spline

STEP = 0.05  # s, the finest spacing of knots
MAX_KNOTS = 100_000  # beyond which the spacing grows
BLURS = (0.0, 0.05, 0.08, 0.12, 0.18, 0.27, 0.4)  # s, standard deviations
WORTHWHILE = 1.1  # a wider blur must make the flight this much quicker
NOTICEABLE = 0.001  # m or rad
NEARLY_AT_REST = np.array([[0.02], [0.2]])  # velocity and acceleration
SETTLING = 1.0  # s over which an end that is nearly at rest is brought to rest


def smoothed(route: Route, limits: Limits) -> tuple[Curve, list[str]]:
    """A curve along a timed `route`, and a note on how far from it that is."""
    assert route.times is not None
    duration = route.times[-1]
    steps = round(duration / max(STEP, float(np.median(np.diff(route.times)))))
    times = np.linspace(0.0, duration, int(np.clip(steps, 4, MAX_KNOTS)) + 1)
    points = _calmed(route.poses_at(times), times[1], limits)
    curve = _settled(_settled(spline(times, points)).backwards()).backwards()

    rows = slice(None, None, 1 + len(route.times) // MAX_KNOTS)
    error = curve.sample(route.times[rows])[:, 0] - route.points[rows]
    distance, yaw = np.linalg.norm(error[:, :3], axis=1), np.abs(error[:, 3]).max()
    if max(distance.max(), yaw) < NOTICEABLE:
        return curve, []
    note = f"smoothed: moved by at most {distance.max():.3f} m ({np.sqrt(np.mean(distance**2)):.3f} m RMS)"
    return curve, [note + (f" and {np.degrees(yaw):.1f}° of yaw" if yaw >= NOTICEABLE else "")]


def _calmed(points: np.ndarray, step: float, limits: Limits) -> np.ndarray:
    """Blurs for as long as that spares slowing down: it does for noise and jumps, not for mere speed."""
    best, least = points, np.inf
    for blur in BLURS:
        if 0.0 < blur < step / 2:
            continue
        blurred = _blurred(points, blur / step) if blur else points
        motion = [np.diff(blurred, order, axis=0) / step**order for order in range(4)]
        # Differences are shorter than the points; repeat their ends.
        motion = [np.pad(part, ((n // 2, n - n // 2), (0, 0)), mode="edge") for n, part in enumerate(motion)]
        factor = max(float(slowdown(np.stack(motion, axis=1), limits).max()), 0.95)
        if factor * WORTHWHILE < least or factor <= 0.95:
            best, least = blurred, factor
        if least <= 0.95:
            break
    return best


def _blurred(points: np.ndarray, deviation: float) -> np.ndarray:
    from scipy.ndimage import gaussian_filter1d

    # Mirroring through each end keeps its position and velocity.
    radius = int(4 * deviation) + 1
    padded = np.pad(points, ((radius, radius), (0, 0)), mode="reflect", reflect_type="odd")
    return gaussian_filter1d(padded, deviation, axis=0, radius=radius)[radius:-radius]


def _settled(curve: Curve) -> Curve:
    """A start that is all but at rest is put at rest, so that it needs no run-up."""
    if (np.abs(curve.states[0, 1:]) > NEARLY_AT_REST).any():
        return curve
    count = int(np.clip(np.searchsorted(curve.times, SETTLING), 1, len(curve.times) - 1))
    stir = hold(np.zeros(4), curve.times[count])
    stir.states[0, 1:] = curve.states[0, 1:]
    states = curve.states.copy()
    states[:count] -= stir.sample(curve.times[:count])
    return Curve(curve.times, states)
