"""The clock of a simulation. Stamps are whole nanoseconds, so that they compare exactly."""

SECOND = 1_000_000_000
TICK_NS = 10_000_000  # control runs at 100 Hz
TICK = TICK_NS / SECOND
SUBSTEPS = 5  # physics runs at 500 Hz
PHYSICS_STEP = TICK / SUBSTEPS
STATUS_NS = 100_000_000  # the plant reports, and the slower nodes answer, at 10 Hz


def ticks(seconds: float) -> int:
    return round(seconds / TICK)
