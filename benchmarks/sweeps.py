"""10,000 flights of 20 s: on this machine's cores, then on a cluster that loses a worker half-way.

./run python benchmarks/sweeps.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from flying import QUAD, until
from sweep.cluster import cluster, jobs_done

SWEEP = """
trajectory: figure8
duration: 20
wind: gusts
controller: [pid, backstepping]
wind.speed: {from: 0, to: 9, steps: 10}
mass: {from: 0.4, to: 0.67, steps: 10}
delay: [0, 0.01, 0.02, 0.03, 0.04]
seeds: 10
"""


def start(folder: Path, name: str, *flags: str) -> subprocess.Popen:
    command = [*QUAD, "sweep", folder / "sweep.yaml", "--out", folder / name, *flags]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def main(folder: Path) -> None:
    (folder / "sweep.yaml").write_text(SWEEP)
    os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
    for name in ("first", "second"):  # the first compiles
        began = time.monotonic()
        with start(folder, name) as process:
            usage = os.wait4(process.pid, 0)[2]
        wall, cpu = time.monotonic() - began, usage.ru_utime + usage.ru_stime
        print(f"{name} run: {wall:.1f} s, {cpu:.1f} s of CPU, {usage.ru_maxrss / 1024:.0f} MiB")

    jobs = jobs_done(folder / "second")
    with cluster(folder) as (address, workers), start(folder, "cluster", "--cluster", address) as process:
        began = time.monotonic()
        until(lambda: jobs_done(folder / "cluster") >= jobs // 2)
        workers[0].kill()
        killed = jobs_done(folder / "cluster")
        process.wait()
    local, remote = ((folder / name / "results.csv").read_bytes() for name in ("second", "cluster"))
    print(
        f"cluster, a worker killed after {killed} of {jobs} jobs: {time.monotonic() - began:.1f} s; "
        f"{len(remote.splitlines()) - 1} rows, {'the same bytes' if local == remote else 'DIFFERENT'}"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
