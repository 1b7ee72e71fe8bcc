"""Steady wind, Dryden gusts, buffeting, and the first paper's rate disturbances."""

import math
from typing import Annotated, NamedTuple

from quad_control.core.kernel import kernel
from quad_control.core.noise import GUST_STREAM, RATE_STREAM, normal3
from quad_control.core.parameters import Spec
from quad_control.core.scalar import TAU, blend, sincos
from quad_control.core.timing import TICK
from quad_control.core.vectors import ZERO, Vec3, add, add_scaled, scale, sub, times, turn_flat

MODELS = (
    "calm",
    "steady",
    "gusts",
    "buffeting",
    "recorded",
    "paper-constant",
    "paper-gusts",
    "paper-buffeting",
)
KNOT_TICKS = 5  # the air's velocity is computed at 20 Hz, and is linear in between

# Dryden turbulence 6 m above the ground (MIL-F-8785C), along the wind, across it and upwards.
INTENSITY = (0.19, 0.19, 0.10)  # standard deviation over the mean speed
LENGTH = (44.0, 44.0, 6.0)  # m
ROOT_3 = math.sqrt(3.0)


class Wind(NamedTuple):
    model: Annotated[str, Spec("The kind of wind", choices=MODELS)] = "calm"
    speed: Annotated[
        float, Spec("Mean speed; setting it in calm air makes the wind steady", "m/s", 0, 30)
    ] = 3.0
    direction: Annotated[float, Spec("Where it blows towards, from x to y", "deg", -360, 360)] = 0.0
    turbulence: Annotated[float, Spec("Gusts or buffeting, relative to their standard size", "", 0, 5)] = 1.0
    frequency: Annotated[float, Spec("Frequency of the buffeting", "Hz", 0.01, 3)] = 1.0
    file: Annotated[str, Spec("The CSV of the recorded model, which repeats")] = ""


class Field(NamedTuple):
    """A wind as numbers alone."""

    speed: float
    sin: float  # of the direction
    cos: float
    gust: Vec3  # m/s, standard deviations
    renewal: Vec3  # the share of the turbulence that is forgotten from knot to knot
    kick: Vec3  # and the noise that replaces it
    swing: float  # m/s, the amplitude of the buffeting
    frequency: float
    rates: Vec3  # the mean roll rate, pitch rate and climb rate that the paper adds
    rate_swing: float  # as a share of them
    rate_noise: float


class Turbulence(NamedTuple):
    fast: Vec3  # unit first-order noise
    slow: Vec3  # the same, lagged once more


def field_of(wind: Wind) -> Field:
    model = wind.model
    speed = wind.speed if model in ("steady", "gusts", "buffeting") else 0.0
    x, y, z = (blend(max(speed, 0.5) / length, KNOT_TICKS * TICK) for length in LENGTH)
    # Equations 34 to 36 and 43.
    rates = {"paper-constant": (1.0, 1.0, 1.0), "paper-buffeting": (1.0, 1.0, 0.1)}.get(model, ZERO)
    return Field(
        speed,
        *sincos(math.radians(wind.direction)),
        gust=scale(INTENSITY, speed * wind.turbulence * (model == "gusts")),
        renewal=(x, y, z),
        kick=(math.sqrt(x * (2 - x)), math.sqrt(y * (2 - y)), math.sqrt(z * (2 - z))),
        swing=0.5 * speed * wind.turbulence * (model == "buffeting"),
        frequency=wind.frequency,
        rates=rates,
        rate_swing=0.5 * wind.turbulence * (model == "paper-buffeting"),
        rate_noise=wind.turbulence * (model == "paper-gusts"),
    )


def turbulence_start(seed: int) -> Turbulence:
    """Drawn from the steady state, so that a flight's first second is as rough as any other."""
    fast = normal3(seed, GUST_STREAM + 3, 0)
    return Turbulence(fast, scale(add(fast, normal3(seed, GUST_STREAM + 3, 1)), 0.5))


@kernel
def air_knot(field: Field, state: Turbulence, seed: float, tick: int) -> tuple[Vec3, Turbulence]:
    """The air's velocity at `tick`, from the state at the knot before."""
    fast = add(
        sub(state.fast, times(state.fast, field.renewal)), times(normal3(seed, GUST_STREAM, tick), field.kick)
    )
    slow = add(state.slow, times(sub(fast, state.slow), field.renewal))
    # Across the wind, Dryden's filter is (1 + √3 Ts) / (1 + Ts)².
    _, across, up = add_scaled(scale(fast, ROOT_3 / math.sqrt(2.0)), slow, (1.0 - ROOT_3) / math.sqrt(2.0))
    along = (
        field.speed + field.gust[0] * fast[0] + field.swing * sincos(TAU * field.frequency * TICK * tick)[0]
    )
    x, y = turn_flat(along, field.gust[1] * across, field.sin, field.cos)
    return (x, y, field.gust[2] * up), Turbulence(fast, slow)


@kernel
def rate_disturbance(field: Field, seed: float, tick: int) -> Vec3:
    """The roll rate, pitch rate and climb rate added during `tick`."""
    mean = scale(field.rates, 1.0 + field.rate_swing * sincos(TAU * field.frequency * TICK * tick)[0])
    return add_scaled(mean, normal3(seed, RATE_STREAM, tick), field.rate_noise)
