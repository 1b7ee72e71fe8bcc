"""Ctrl-C, SIGTERM, a closed terminal and a dead parent all mean the same: land, finish the log, exit."""

import signal
from types import FrameType

ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
received = False
bereaved = False  # `quad` has seen another node's process end, and has said so with SIGUSR1


def _note(number: int, frame: FrameType | None) -> None:
    global received, bereaved
    received, bereaved = received or number in ENDING, bereaved or number == signal.SIGUSR1


def install() -> None:
    for number in (*ENDING, signal.SIGUSR1):
        signal.signal(number, _note)
    signal.signal(signal.SIGTSTP, signal.SIG_IGN)  # a suspended bridge could not land the drone
