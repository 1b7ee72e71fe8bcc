"""The bridge's own reasons not to take off, and not to fly on."""

import math

from quad_control.ardrone.estimator import Estimator
from quad_control.ardrone.protocol import Status
from quad_control.core.vectors import up_axis
from quad_control.vehicle.body import Body

RESERVE = 5.0  # points of charge that a take-off needs above the level at which it lands
LEVEL = math.radians(10)
POSE_PATIENCE = 2.0  # s of dead reckoning, once external_pose has gone


def refusal(
    link: Status, body: Body | None, estimator: Estimator, needs_pose: bool, land_battery: float, now: float
) -> str | None:
    """The pre-flight check: link, limits, battery, level, and the external pose where there is one."""
    if link.problem or body is None or link.battery is None:
        return link.problem or "no flight data has arrived"
    if link.battery < land_battery + RESERVE:
        return f"the battery is at {link.battery} %, and a take-off needs {land_battery + RESERVE:g} %"
    if (tilt := math.acos(min(up_axis(body.attitude)[2], 1.0))) > LEVEL:
        return (
            f"the drone leans {math.degrees(tilt):.0f}°: stand it on level ground, and call ardrone/flattrim"
        )
    return estimator.pose_problem(now) if needs_pose or estimator.has_pose else None


def reason_to_land(
    link: Status, estimator: Estimator, land_battery: float, now: float
) -> tuple[str, str] | None:
    if link.battery is not None and link.battery <= land_battery:
        return "low_battery", f"the battery is at {link.battery} %"
    # Without navdata no pose can be checked, and that is another failsafe's business.
    if link.navdata_age < 0.1 and POSE_PATIENCE < estimator.pose_missing(now) < math.inf:
        return "pose_lost", estimator.pose_problem(now) or "external_pose stopped"
    return None
