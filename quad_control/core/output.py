"""Standard output and error that never block, whatever Ctrl-S, a full pipe or a slow disk do.

File descriptors 1 and 2 are replaced, so this holds for C libraries too. A relay process reads what is
written, and passes it on when it can. It is a process because rclpy's logger holds the GIL as it writes,
and because the last words of a program that crashes must outlive it.

The relay runs this file as a script, so it imports only from the standard library.
"""

import atexit
import os
import select
import signal
import socket
import subprocess
import sys
import termios
import threading
import tty
from contextlib import suppress

BACKLOG = 1 << 20  # bytes kept for a reader that has stopped; the oldest go first
CHUNK = 1 << 16  # bytes
FLUSH = 1.0  # s that an ending program waits for its words to be shown; the relay keeps what is left
RESIZE = 0.5  # s between looks at the terminal's size

_relay: socket.socket | None = None


def never_block() -> None:
    """From here to the end of the process. A terminal still looks like one."""
    global _relay
    if _relay:
        return
    streams: dict[tuple[int, int], list[int]] = {}  # two that go to one place share a route, and keep order
    for number in (1, 2):
        with suppress(OSError):
            if not os.path.samestat(place := os.fstat(number), os.stat(os.devnull)):
                streams.setdefault((place.st_dev, place.st_ino), []).append(number)
    if not streams:
        return
    _relay, control = socket.socketpair()
    stand_ins, routes = {}, []
    for numbers in streams.values():
        source, stand_in = _stand_in_for(numbers[0])
        stand_ins[stand_in] = numbers
        routes += [source, os.dup(numbers[0])]
    with control:
        # A session of its own shields it from Ctrl-C. It ends when nobody is left to write to it.
        command = [sys.executable, "-I", "-S", __file__, *map(str, routes)]
        null = subprocess.DEVNULL
        subprocess.Popen(
            command, stdin=control.fileno(), stdout=null, stderr=null, pass_fds=routes, start_new_session=True
        )
    for stand_in, numbers in stand_ins.items():
        for number in numbers:
            os.dup2(stand_in, number)
    for descriptor in (*routes, *stand_ins):
        os.close(descriptor)
    atexit.register(flush)  # which runs after a traceback has been printed


def flush() -> None:
    """Wait a moment for what was written to be shown, so that it comes before the next program's words."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError, ValueError):
            stream.flush()
    if _relay:
        with suppress(OSError):
            _relay.settimeout(FLUSH)
            _relay.send(b"?")
            _relay.recv(1)


def _stand_in_for(number: int) -> tuple[int, int]:
    """The reading and the writing end."""
    if os.isatty(number):
        with suppress(OSError):
            source, stand_in = os.openpty()
            tty.setraw(stand_in)  # the real terminal will translate the line ends
            _copy_size(number, source)
            return source, stand_in
    return os.pipe()


def _copy_size(terminal: int, stand_in: int) -> None:
    with suppress(termios.error):
        termios.tcsetwinsize(stand_in, termios.tcgetwinsize(terminal))


class Route:
    """In the relay: from one stand-in to the real thing, with a thread that is free to block."""

    def __init__(self, source: int, target: int) -> None:
        self.source, self.target = source, target
        self._backlog, self._dropped = bytearray(), 0
        self._changed = threading.Condition()
        self._writing = False
        threading.Thread(target=self._write, daemon=True).start()

    def fileno(self) -> int:
        return self.source

    def read(self) -> bool:
        """False once every writer has gone."""
        try:
            data = os.read(self.source, CHUNK)
        except OSError:  # a terminal's way to say so
            return False
        with self._changed:
            self._backlog += data
            if (excess := len(self._backlog) - BACKLOG) > 0:
                del self._backlog[:excess]
                self._dropped += excess
            self._changed.notify_all()
        return bool(data)

    def wait_until_written(self, timeout: float | None) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not (self._backlog or self._writing), timeout)

    def _write(self) -> None:
        while True:
            with self._changed:
                self._writing = False
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._backlog)
                data = bytes(self._backlog)
                if self._dropped:
                    data = (
                        b"\n[%d bytes were dropped while nothing read this output]\n" % self._dropped + data
                    )
                self._backlog, self._dropped, self._writing = bytearray(), 0, True
            with suppress(OSError):  # a closed terminal or a full disk loses the words, and nothing else
                while data:
                    select.select([], [self.target], [])  # another program may have made it non-blocking
                    with suppress(BlockingIOError):
                        data = data[os.write(self.target, data) :]


def _pass_on(routes: list[Route]) -> None:
    """The relay. A byte on its standard input asks for one back, once all has been written."""
    reading, asking, asked = list(routes), [sys.stdin], False
    while reading:
        ready = select.select([*reading, *asking], [], [], 0.002 if asked else RESIZE)[0]
        reading = [route for route in reading if route not in ready or route.read()]
        for route in reading:
            _copy_size(route.target, route.source)
        try:
            if sys.stdin in ready and not (asked := bool(os.read(0, 1))):
                asking = []
            elif asked and not ready and all(route.wait_until_written(0) for route in routes):
                asked = False
                os.write(0, b"!")
        except OSError:
            asking = []
    for route in routes:
        route.wait_until_written(None)


if __name__ == "__main__":
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # its program has yet to land and sign off
        signal.signal(ending, signal.SIG_IGN)
    descriptors = list(map(int, sys.argv[1:]))
    _pass_on([Route(*pair) for pair in zip(descriptors[::2], descriptors[1::2], strict=True)])
