"""A larger share of the processor for the loops of a real-time flight, where the system permits it."""

import os
from contextlib import suppress
from pathlib import Path

NICENESS = -10


def raise_priority() -> None:
    """For this process's present threads. Without the privilege, nothing changes."""
    with suppress(OSError):
        for thread in map(int, os.listdir("/proc/self/task")):
            os.setpriority(os.PRIO_PROCESS, thread, NICENESS)
            # Later threads and children, such as a tuner's worker, are not in the loop.
            os.sched_setscheduler(thread, os.SCHED_OTHER | os.SCHED_RESET_ON_FORK, os.sched_param(0))
        # Linux shares the processor between sessions first. Someone else's session is not ours to change.
        if os.getsid(0) == os.getpid():
            Path("/proc/self/autogroup").write_text(str(NICENESS))
