"""Ctrl-C, SIGTERM, a closed terminal and a dead parent all mean the same: land, finish the log, exit."""

import signal
from types import FrameType

ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
received = False


def _note(number: int, frame: FrameType | None) -> None:
    global received
    received = True


def install() -> None:
    for number in ENDING:
        signal.signal(number, _note)
    signal.signal(signal.SIGTSTP, signal.SIG_IGN)  # a suspended bridge could not land the drone
