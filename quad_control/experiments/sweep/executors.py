"""Running jobs on this machine's cores, or on a dask.distributed cluster."""

import logging
import pickle
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import (
    CancelledError,
    ThreadPoolExecutor,
)
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from quad_control import __version__
from quad_control.core.errors import InputError
from quad_control.experiments.pool import as_finished, available_cores, processes
from quad_control.experiments.sweep.jobs import FullFlight, Job, Outcome, Rollouts

Done = Generator[tuple[Job, list[Outcome]], None, None]  # in the order in which they finish

ATTEMPTS = 3  # pools that may break in a row with no job finished
CONNECT = 10  # s


class Stopped(Exception):
    """The workers were lost, or one failed. What has finished is kept."""


def on_cores(jobs: list[Job], cores: int | None = None) -> Done:
    """Compiled rollouts release the GIL, so threads will do. A full flight keeps two cores busy."""
    count = cores or max(available_cores() // (2 if jobs and isinstance(jobs[0], FullFlight) else 1), 1)
    if all(isinstance(job, Rollouts) and not job.own for job in jobs):
        yield from as_finished(ThreadPoolExecutor(count), count, jobs)
        return
    left, attempts = {job.numbers[0]: job for job in jobs}, 0
    while left:
        try:
            for job, outcomes in as_finished(processes(count), count, list(left.values())):
                del left[job.numbers[0]]
                attempts = 0
                yield job, outcomes
        except BrokenProcessPool:
            if (attempts := attempts + 1) == ATTEMPTS:
                raise Stopped(f"a worker process died {ATTEMPTS} times in a row") from None


@contextmanager
def connected(address: str) -> Iterator[Any]:
    if not find_spec("distributed"):
        raise InputError("--cluster needs dask.distributed: pip install with the `cluster` extra")
    from distributed import Client
    from distributed.comm import get_address_host_port

    logging.getLogger("distributed").handlers = [logging.NullHandler()]  # failures come back as exceptions
    try:
        get_address_host_port(address)
    except (ValueError, AssertionError, NotImplementedError):
        raise InputError(
            f"--cluster takes an address such as tcp://127.0.0.1:8786, not '{address}'"
        ) from None
    try:
        client = Client(address, timeout=CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"--cluster {address}: no dask scheduler answers there ({error})") from None
    with client:
        yield client


def on_cluster(jobs: list[Job], client: Any, tell: Callable[[str], None]) -> Done:
    """The scheduler gives a lost worker's jobs to the others."""
    from distributed import as_completed as finishing

    try:
        if not client.nthreads():
            tell("the cluster has no workers yet: waiting")
        # As bytes, since dask would search every tuple of every flight for tasks.
        futures = {
            client.submit(_fly_packed, __version__, pickle.dumps(job), pure=False): job for job in jobs
        }
        for future in finishing(futures, loop=client.loop):
            yield futures.pop(future), future.result()
    except InputError:
        raise
    except CancelledError:
        raise Stopped("the scheduler was lost") from None
    except Exception as error:  # whatever a worker raised
        raise Stopped(f"the cluster failed: {type(error).__name__}: {error}") from None


def _fly_packed(version: str, job: bytes) -> list[Outcome]:
    if version != __version__:
        raise InputError(f"a worker has quad_control {__version__}, and this machine has {version}")
    return pickle.loads(job).fly()
