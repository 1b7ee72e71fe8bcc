"""The estimate's error with an external pose that is late, noisy, and stamped by another clock.

    QUAD_TEST_DATA=FOLDER ./run python benchmarks/late_poses.py [FLIGHTS [FIRST_SEED]]

Unless a row says otherwise, poses come at 30 Hz and 0.35 s late, with 2 cm and 1° of noise on each axis.
On the emulator, a controller flies on the estimate for 20 s, through random waypoints with turns. The
controllers take turns, and so do calm air and a gusty 1.5 m/s. With the data, the TU Delft flight is
replayed too, with its motion capture spoiled in the same way. Errors are 3D, from lift-off on.
"""

import os
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from ardrone.late_poses import RealFlight, Source, emulated

MOCAP = Source(delay=0.0, noise=0.001, angle_noise=0.002, rate=100.0)
# The poses, and the emulator's faults. Only the rows without such faults are replayed.
CASES = {
    "On time, 1 mm, 100 Hz": (MOCAP, {}),
    "Late and noisy": (Source(), {}),
    "Clock 0.15 s ahead": (Source(offset=0.15), {}),
    "Clock 0.15 s behind": (Source(offset=-0.15), {}),
    "Clock 1 h ahead": (Source(offset=3600.0), {}),
    "Clock 1 h behind": (Source(offset=-3600.0), {}),
    "Clock steps by 0.15 s": (Source(step=-0.15), {}),
    "Clock gains 1 ms/s": (Source(drift=0.001), {}),
    "Zero stamps": (Source(stamped=False), {}),
    "0.2 to 0.35 s late, out of order": (Source(jitter=0.15), {}),
    "0.1 s late, then 0.35 s": (Source(delay=0.1, delay_step=0.25), {}),
    "5 Hz": (Source(rate=5.0), {}),
    "200 Hz": (Source(rate=200.0), {}),
    "Navdata in bursts of 0.1 s": (Source(), {"burst": 0.1}),
    "Navdata 0.05 s late, 20 % lost": (Source(), {"delay": 0.05, "loss": 0.2, "reorder": 0.1}),
    "Deaf sonar": (Source(), {"sonar_silent": True}),
    "Deaf sonar; on time, 1 mm, 100 Hz": (MOCAP, {"sonar_silent": True}),
}


def cells(results):
    errors = [100 * result.rms for result in results]
    return f"{np.mean(errors):.1f} | {max(errors):.1f} | {max(result.missing for result in results):.2f}"


def main(flights=4, first_seed=2000):
    data = os.environ.get("QUAD_TEST_DATA")
    real = RealFlight(Path(data)) if data else None
    columns = "mean RMS (cm) | worst RMS (cm) | longest without a pose (s)"
    print(f"| Case | Emulator: {columns} | Real flight: {columns} |\n|{'---|' * 7}")
    for name, (source, faults) in CASES.items():
        seeds = range(first_seed, first_seed + flights)
        flown = [
            emulated(source, seed, 20.0, ("pid", "backstepping")[seed % 2], 1.5 * (seed // 2 % 2), **faults)
            for seed in seeds
        ]
        replayed = cells([real.replay(source, seed) for seed in seeds]) if real and not faults else "| |"
        print(f"| {name} | {cells(flown)} | {replayed} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
