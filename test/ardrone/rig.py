"""What the tests of the bridge share."""

import math
import socket
import time

from quad_control.ardrone import at
from quad_control.ardrone.closed_loop import ClosedLoop
from quad_control.ardrone.emulator import Emulator, EmulatorSettings
from quad_control.ardrone.emulator.drone import Drone

LOOPBACK = "127.0.0.1"
QUICK = EmulatorSettings(spin_up=0.1, climb_time=0.0)
FORWARD = (0.5, 0.0, 0.0, 0.0)
# From Parrot's Developer Guide.
LAND, TAKE_OFF, EMERGENCY = 290717696, 290718208, 290717952


class Tapped(Drone):
    """Keeps every command that is sent to it, with the time."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.wire = []

    def send_commands(self, datagram):
        self.wire += [(self.time, command) for _, command in at.parse(datagram)]
        super().send_commands(datagram)

    def sent(self, name, since=0.0):
        return [command.arguments for when, command in self.wire if command.name == name and when >= since]


def bridge(limits=None, mocap=None, **settings):
    return ClosedLoop(Tapped(QUICK._replace(**settings)), limits, mocap)


def connected(limits=None, mocap=None, **settings):
    """Trimmed by the user, so that the first request for a take-off is obeyed."""
    loop = bridge(limits, mocap, **settings)
    loop.run_until(lambda status: status.configured and loop.protocol.flat_trim(loop.now) is None)
    loop.run(0.7)
    return loop


def hovering(limits=None, mocap=None, **settings):
    loop = bridge(limits, mocap, **settings)
    loop.take_off()
    loop.run(0.5)
    return loop


def change(loop, **settings):
    loop.drone.settings = loop.drone.settings._replace(**settings)


def black_out(loop, seconds, sticks=None):
    change(loop, blackout=True)
    loop.run(seconds, sticks)
    change(loop, blackout=False)


def reach(loop, phase):
    loop.run_until(lambda status: status.phase == phase)


def height(loop):
    return loop.drone.body.position[2]


def error(loop):
    return math.dist(loop.estimate.position, loop.drone.body.position)


def emulator(**settings):
    return Emulator(QUICK._replace(**settings), at_port=0, navdata_port=0)


def listener():
    endpoint = socket.socket(type=socket.SOCK_DGRAM)
    endpoint.bind((LOOPBACK, 0))
    endpoint.settimeout(30)
    return endpoint


def port(endpoint):
    return endpoint.getsockname()[1]


def wait_for(condition, meanwhile=lambda: None):
    """The time-out only ends a test that has failed."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        meanwhile()
        time.sleep(0.01)
