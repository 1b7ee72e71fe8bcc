"""Coverage-guided fuzzing of the parsers. It needs atheris, and is not part of the test run.

    python test/fuzz.py navdata|at|trajectory -max_total_time=60

Keep each find as a test beside that parser's others.
"""

import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["quad_control"]):
    from quad_control.ardrone import at, navdata
    from quad_control.ardrone.emulator.drone import Drone
    from quad_control.ardrone.estimator import Estimator
    from quad_control.core.errors import InputError
    from quad_control.trajectory.envelope import reference_limits
    from quad_control.trajectory.route import plan
    from quad_control.vehicle.airframe import Vehicle

FOLDER = Path(tempfile.mkdtemp())
LIMITS = reference_limits(Vehicle())


def a_packet():
    drone = Drone()
    drone.send_wake_up(("127.0.0.1", 1))
    drone.send_commands(at.encode([at.config("general:navdata_demo", "TRUE")], 1))
    return max((packet for _ in range(100) for packet, _ in drone.tick()), key=len)[:-8]


def fuzz_navdata(data):
    """With a right checksum added too, which a fuzzer would never find."""
    for packet in (data, data + b"\xff\xff\x08\x00" + sum(data).to_bytes(4, "little")):
        if decoded := navdata.decode(packet):
            Estimator().update(decoded, 0.0)


def fuzz_at(data):
    drone = Drone()
    drone.send_commands(data)
    for _ in range(3):
        drone.tick()


def fuzz_trajectory(data):
    path = FOLDER / ("route.yaml" if data.startswith(b"way") else "route.csv")
    path.write_bytes(data)
    with suppress(InputError):
        assert plan(str(path), LIMITS).curve.duration >= 0


TARGETS = {
    "navdata": (fuzz_navdata, [a_packet()]),
    "at": (
        fuzz_at,
        [at.encode([at.ref(True), at.pcmd((0.5, 0.0, 0.1, 0.0)), at.config("control:outdoor", "TRUE")], 1)],
    ),
    "trajectory": (
        fuzz_trajectory,
        [
            b"x,y,z,yaw\n0,0,1,0\n1,0,1,1\n1,2,2,0\n",
            b"Title\nt [ms];x;y;z\n0;0;0;1,5\n900;1;0;1\n2000;1;1;1\n",
            b"duration,x^0,x^1,y^0,y^1,z^0,z^1,yaw^0,yaw^1\n1,0,1,0,0,1,0,0,0\n",
            b"waypoints:\n- {x: 0, y: 0, z: 1}\n- {x: 1, y: 1, z: 2}\n",
        ],
    ),
}

if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)
    target, seeds = TARGETS[sys.argv.pop(1)]
    (corpus := FOLDER / "corpus").mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    atheris.Setup([*sys.argv, "-timeout=20", str(corpus)], target)
    atheris.Fuzz()
