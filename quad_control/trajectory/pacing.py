"""Timing for a smooth path: from rest to rest, fast on the straights and slow in the bends."""

import numpy as np

from quad_control.trajectory.curve import Curve, travelled
from quad_control.trajectory.limits import Limits, flat, slowdown, time_scale

STEP = 0.05  # s between knots, and m between the places at which speed is set
MAX_STEPS = 60_000  # beyond which the steps grow
CORNERING = 0.75  # the share of thrust for bends and drag
SPEEDING_UP = 0.35  # and for changing speed, which is mostly at right angles to that
BLUR = 0.15  # s, the standard deviation of the blur that rounds changes of speed


def paced(path: Curve, limits: Limits) -> Curve:
    """`path`, whose own time is about the distance along it, flown within `limits`."""
    from scipy.ndimage import maximum_filter1d

    even = np.linspace(0.0, path.duration, int(np.clip(path.duration / STEP, 20, MAX_STEPS)))
    places = np.union1d(even, path.times)
    shape = path.with_jerk(places)
    spare = limits._replace(acceleration=CORNERING * limits.acceleration, jerk=CORNERING * limits.jerk)
    top_rate = 1.0 / np.maximum(slowdown(shape, spare), 0.5 / max(limits.speed, limits.climb))
    top_rate[[0, -1]] = 0.0
    tangent = np.abs(shape[:, 1])
    effort = [
        flat(tangent) / limits.acceleration,
        tangent[:, 2] / limits.vertical_acceleration,
        tangent[:, 3] / limits.yaw_acceleration,
        np.full(len(places), 0.5 / (BLUR * limits.jerk)),
    ]
    top_change = SPEEDING_UP / np.max(effort, axis=0)

    # Blurring carries speed into the bends. Slow down where it did, so that the rest need not.
    for _ in range(4):
        times, reached, rate, change = _progress(places, top_rate, top_change)
        curve = Curve(times, travelled(path.sample(reached), rate, change))
        excess = np.maximum(slowdown(curve.with_jerk(times), limits), 1.0)
        if excess.max() < 1.03 or len(times) > MAX_STEPS / 2:
            break
        nearby = np.interp(places, reached, maximum_filter1d(excess, 1 + 2 * int(2 * BLUR / times[1])))
        top_rate = np.minimum(
            top_rate, np.where(nearby > 1.0, np.interp(places, reached, rate), np.inf) / nearby
        )
        top_change = top_change / nearby**2
    return curve.slowed(time_scale(curve, limits)[0])


def _progress(places: np.ndarray, top_rate: np.ndarray, top_change: np.ndarray) -> tuple[np.ndarray, ...]:
    """Even times, and at each the place reached and its first two derivatives."""
    from scipy.ndimage import gaussian_filter1d

    gaps = np.diff(places)
    # The square of the rate can change by this much between the start and each place.
    room = np.append(0.0, np.cumsum(gaps * (top_change[:-1] + top_change[1:])))
    onward = room + np.minimum.accumulate(top_rate**2 - room)
    back = np.minimum.accumulate((top_rate**2 + room)[::-1])[::-1] - room
    rates = np.sqrt(np.maximum(np.minimum(onward, back), 0.0))
    arrivals = np.append(0.0, np.cumsum(2.0 * gaps / np.maximum(rates[:-1] + rates[1:], 1e-6)))

    step = float(np.clip(arrivals[-1] / 20, 0.1 * STEP, max(STEP, arrivals[-1] / MAX_STEPS)))
    blur = max(BLUR / step, 1.0)
    radius = int(3 * blur)
    rate = np.interp(np.arange(0.0, arrivals[-1], step), arrivals, rates)
    rate = gaussian_filter1d(np.pad(rate, radius + 1), blur, mode="constant", radius=radius)
    # The rates are the coefficients of a quadratic B-spline, whose value, slope and integral follow.
    rate *= places[-1] / (step * rate.sum())
    before, after = np.append(0.0, rate), np.append(rate, 0.0)
    reached = step * (np.cumsum(before) + (after - before) / 6)
    return step * np.arange(len(reached)), reached, (before + after) / 2, (after - before) / step
