"""Fast DDS's shared memory, which a node leaves behind if it is killed or does not exit cleanly."""

import fcntl
import time
from contextlib import suppress
from pathlib import Path

SHARED_MEMORY = Path("/dev/shm")
LOCK = "_el"  # ends the name of the file that a segment's owner keeps locked for as long as it lives
YOUNG = 1.0  # s; a newer lock file may be about to be locked


def remove_dead_segments(since: float) -> None:
    """Those made after the wall time `since`. Ports are left, since the next node reuses them."""
    for lock in SHARED_MEMORY.glob(f"fastrtps_{'[0-9a-f]' * 16}{LOCK}"):
        with suppress(OSError):
            if since <= lock.stat().st_mtime < time.time() - YOUNG:
                with lock.open("rb") as held:
                    fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    lock.with_name(lock.name.removesuffix(LOCK)).unlink(missing_ok=True)
                    lock.unlink()
