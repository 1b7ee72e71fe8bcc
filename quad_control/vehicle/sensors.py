"""What the simulated vehicle reports of itself."""

from quad_control.core.kernel import kernel
from quad_control.core.noise import SENSOR_STREAM, normal3
from quad_control.core.vectors import add_scaled, scale, turned
from quad_control.vehicle.airframe import Sensors
from quad_control.vehicle.body import Body


@kernel
def sense(sensor: Sensors, body: Body, seed: float, tick: int) -> Body:
    """`body` with white noise. The caller owns the delay line."""
    return Body(
        add_scaled(body.position, normal3(seed, SENSOR_STREAM, tick), sensor.position_noise),
        add_scaled(body.velocity, normal3(seed, SENSOR_STREAM + 3, tick), sensor.velocity_noise),
        turned(body.attitude, scale(normal3(seed, SENSOR_STREAM + 6, tick), sensor.attitude_noise)),
        add_scaled(body.rates, normal3(seed, SENSOR_STREAM + 9, tick), sensor.rate_noise),
    )
