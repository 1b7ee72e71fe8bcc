"""The AR.Drone under the supervisor: the pre-flight check, its own faults, and orders onto the link."""

import math
from collections.abc import Callable

from quad_control.ardrone.estimator import Estimate, Estimator
from quad_control.ardrone.intent import Phase
from quad_control.ardrone.navdata import CUT_OUT, LAND_NOW, MOTOR_FAULT, SONAR_DEAF, faults
from quad_control.ardrone.protocol import IGNORED_TAKEOFF, Status
from quad_control.ardrone.speed_loop import SpeedLoop
from quad_control.core.scalar import blend
from quad_control.core.vectors import (
    ZERO,
    ZERO4,
    Vec4,
    add_scaled,
    from_heading,
    heading,
    lerp,
    norm,
    rotate,
    up_axis,
)
from quad_control.safety.fence import Brakes
from quad_control.safety.status import State
from quad_control.safety.supervisor import HOVER, ODOM_LIFE, Safety, Supervisor, Vitals
from quad_control.vehicle.airframe import Vehicle
from quad_control.vehicle.body import Body
from quad_control.vehicle.orders import Mode, Order

RESERVE = 5.0  # points of charge that a take-off needs above the level at which it lands
LEVEL = math.radians(10)
POSE_PATIENCE = 2.0  # s of dead reckoning, once external_pose has gone
HEIGHT_PATIENCE = 1.0  # s without a valid height
SPEED_PATIENCE = 0.4  # s of one and the same speed; a camera that sees the floor has noise
CAMERA_RANGE = 0.5  # m; lower down in a landing, a sound camera may lose the floor too
WIND_BANDWIDTH = 2.0  # rad/s
LEAST_WIND = 1.0  # m/s²; less may be the accelerometer's bias
RESEND = 0.02  # s after which an unchanged order goes out again


class Driver:
    """Give it each estimate. On each turn, `vitals` go to the supervisor, and its order to `apply`."""

    def __init__(
        self, vehicle: Vehicle, safety: Safety, estimator: Estimator, expects_commands: bool
    ) -> None:
        # Whatever cmd_vel means, tilts go on the wire, and those are what the drone must answer.
        tilted = vehicle._replace(cmd_vel=vehicle.cmd_vel._replace(velocity_mode=False))
        self.supervisor = Supervisor(
            safety, tilted, expects_commands=expects_commands, controller_lifts=False
        )
        self._estimator = estimator
        self._speed_loop = SpeedLoop(vehicle) if vehicle.cmd_vel.velocity_mode else None
        self._latest: tuple[Estimate, float] | None = None
        self._sent: tuple[Order, float] = (Order(Mode.OFF), 0.0)
        self._height_seen = self._speed_seen = -math.inf
        self._speed = (0.0, 0.0)
        self._brakes, self._wind, self._felt_at = Brakes.of(vehicle), ZERO, -math.inf

    def receive(self, estimate: Estimate, arrival: float) -> None:
        """From any thread."""
        self._latest = (estimate, arrival)

    def refusal(self, link: Status, needs_pose: bool, land_battery: float, now: float) -> str | None:
        """The pre-flight check: link, limits, battery, level, and the external pose where there is one."""
        if link.problem or self._latest is None or link.battery is None:
            return link.problem or "no flight data has arrived"
        if link.battery < land_battery + RESERVE:
            return f"the battery is at {link.battery} %, and a take-off needs {land_battery + RESERVE:g} %"
        if (tilt := math.acos(min(up_axis(self._latest[0].orientation)[2], 1.0))) > LEVEL:
            return f"the drone leans {math.degrees(tilt):.0f}°: stand it level, and run `quad flattrim`"
        return self._estimator.pose_problem(now) if needs_pose or self._estimator.has_pose else None

    def vitals(self, link: Status, land_battery: float, now: float) -> Vitals:
        estimate, arrival = self._latest or (None, now - link.navdata_age)
        judged = link.phase is Phase.FLYING and now - arrival <= ODOM_LIFE
        if not (judged and estimate) or estimate.sees_floor or estimate.pose_in_use:
            self._height_seen = now
        if link.phase is Phase.LANDING and estimate:
            judged = estimate.position[2] > CAMERA_RANGE and now - arrival <= ODOM_LIFE
        if estimate and (not judged or estimate.own_velocity[:2] != self._speed):
            self._speed, self._speed_seen = estimate.own_velocity[:2], now
        self._feel_wind(link, estimate, now)
        if not self.supervisor.state.down:
            self._watch(link, land_battery, now)
        return Vitals(
            Body(*estimate[:4]) if estimate else Body(),
            State(link.phase),
            age=now - arrival,
            applied=Order(Mode.STICKS, link.sticks) if link.sticks else HOVER,
            own_velocity=estimate.own_velocity if estimate else None,
            felt_wind=complex(*self._wind[:2]),
        )

    def _feel_wind(self, link: Status, estimate: Estimate | None, now: float) -> None:
        """While the drone holds its own place, no command shows the wind, and its reported tilt is wrong.

        The accelerometer does: across the rotors' plane, it feels only the drag.
        """
        dt, self._felt_at = min(now - self._felt_at, ODOM_LIFE), now
        if link.phase not in (Phase.TAKING_OFF, Phase.FLYING):
            self._wind = ZERO
            return
        if not (estimate and estimate.acceleration and estimate.position[2] > 0.0):
            return
        forward, left, _ = estimate.acceleration
        drag = rotate(from_heading(heading(estimate.orientation)), (forward, left, 0.0))
        wind = add_scaled(drag, (*estimate.own_velocity[:2], 0.0), self._brakes.drag)
        self._wind = lerp(self._wind, wind, blend(WIND_BANDWIDTH, dt))

    def _watch(self, link: Status, land_battery: float, now: float) -> None:
        supervisor, estimator = self.supervisor, self._estimator
        if link.phase is Phase.EMERGENCY:
            supervisor.note("emergency", f"the drone stopped its motors: {'; '.join(link.faults)}")
        elif IGNORED_TAKEOFF in link.faults:
            supervisor.note("takeoff_failed", "; ".join(link.faults))
        elif bits := link.state & (MOTOR_FAULT | CUT_OUT | LAND_NOW):
            supervisor.land("drone_fault", "; ".join(faults(bits)))
        elif link.battery is not None and link.battery <= land_battery:
            supervisor.land("low_battery", f"the battery is at {link.battery} %")
        # Without navdata no pose can be checked, and that is another failsafe's business.
        elif link.navdata_age < 0.1 and POSE_PATIENCE < estimator.pose_missing(now) < math.inf:
            supervisor.land("pose_lost", estimator.pose_problem(now) or "external_pose stopped")
        elif link.state & SONAR_DEAF:
            supervisor.distrust("height_lost", "; ".join(faults(SONAR_DEAF)))
        elif now - self._height_seen > HEIGHT_PATIENCE:
            supervisor.distrust(
                "height_lost", f"the drone has given no valid height for {HEIGHT_PATIENCE:g} s"
            )
        if link.sticks is None and norm(self._wind) > max(self._brakes.deceleration, LEAST_WIND):
            supervisor.give_way("its accelerometer shows more wind than its full tilt can hold")
        if self._latest and now - self._speed_seen > SPEED_PATIENCE:
            frozen = ("odom_mismatch", "the drone's speed reading is frozen")
            if link.phase is Phase.LANDING:
                supervisor.note(*frozen)  # nothing can be done, but it may come down anywhere
            else:
                supervisor.distrust(*frozen, blind=True)

    def apply(
        self,
        order: Order,
        link: Status,
        now: float,
        command: Callable[[Vec4, bool], None],
        land: Callable[[], None],
    ) -> bool:
        """`command(sticks, hover)` and `land` are the link's. False if nothing was due."""
        last, sent_at = self._sent
        if order is last and now - sent_at < RESEND:
            return False
        self._sent = (order, now)
        if order.mode is Mode.LAND and link.phase is not Phase.LANDING:
            land()
        if order.mode is not Mode.STICKS:
            command(ZERO4, True)
        elif self._speed_loop and self._latest and not self.supervisor.blind:
            body = Body(*self._latest[0][:4])
            command(self._speed_loop.tilts(order.command, body, min(now - sent_at, ODOM_LIFE)), False)
        else:
            command(order.command, False)
        return True
