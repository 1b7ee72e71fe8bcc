"""The emulator's options. docs/ardrone-protocol.md says which defaults were measured, and which guessed."""

from typing import Annotated, NamedTuple

from quad_control.core.parameters import Spec


class EmulatorSettings(NamedTuple):
    delay: Annotated[float, Spec("Wi-Fi delay, each way; it counts towards link_delay", "s", 0, 2)] = 0.0
    loss: Annotated[float, Spec("Share of datagrams lost, each way", "", 0, 1)] = 0.0
    reorder: Annotated[float, Spec("Share of datagrams held back by up to 60 ms", "", 0, 1)] = 0.0
    blackout: Annotated[bool, Spec("Nothing gets through, either way")] = False
    blackout_after: Annotated[float, Spec("From the first take-off to a timed blackout", "s", 0, 1e4)] = 10.0
    blackout_length: Annotated[float, Spec("Length of the timed blackout", "s", 0, 1e4)] = 0.0
    shifted_states: Annotated[bool, Spec("Take off as state 7 and land as 9, not as 6 and 8")] = True
    ignore_config: Annotated[bool, Spec("Neither apply nor acknowledge settings")] = False
    other_session: Annotated[
        bool, Spec("Another app has left its session open, with outdoor limits", fixed=True)
    ] = False
    keep_config: Annotated[
        bool, Spec("Acknowledge settings, but keep another app's in any session", fixed=True)
    ] = False
    read_back: Annotated[bool, Spec("Report the settings when asked")] = True
    watchdog: Annotated[float, Spec("Silence that sets the watchdog bit", "s", 0.05, 2)] = 0.25
    command_hold: Annotated[float, Spec("Silence after which the drone hovers", "s", 0.05, 60)] = 0.5
    spin_up: Annotated[float, Spec("From take-off to leaving the ground", "s", 0, 10)] = 3.0
    climb_time: Annotated[float, Spec("Least time from leaving the ground to hovering", "s", 0, 10)] = 3.0
    speed_reading: Annotated[float, Spec("Reported speed over true speed", "", 0, 2)] = 0.82
    sonar_fault: Annotated[bool, Spec("The altitude reads 0, and the sonar's fault bit is set")] = False
    sonar_silent: Annotated[bool, Spec("The altitude reads 0, and no bit says so")] = False
    motor_fault: Annotated[bool, Spec("The motors' fault bit is set")] = False
    land_now: Annotated[bool, Spec("The bit that asks for a landing is set")] = False
    tilt_error: Annotated[float, Spec("Error of the pitch until a flat trim", "deg", -15, 15, fixed=True)] = (
        0.0
    )
    slope: Annotated[float, Spec("Nose-down pitch of the drone on the ground", "deg", -30, 30)] = 0.0
    yaw_jump: Annotated[float, Spec("Step of the yaw in the first take-off", "deg", -180, 180)] = -143.5
    yaw_drift: Annotated[float, Spec("How far the yaw wanders, over 100 s", "deg", 0, 90)] = 7.0
    gyro_bias: Annotated[float, Spec("Error of the yaw rate", "deg/s", -5, 5)] = 0.02
    clock_start: Annotated[float, Spec("The drone's clock at the start", "s", 0, 2048, fixed=True)] = 30.0
    battery: Annotated[float, Spec("Charge at the start", "%", 0, 100, fixed=True)] = 100.0
    battery_drain: Annotated[float, Spec("Charge used while the motors run", "%/s", 0, 100)] = 0.14
