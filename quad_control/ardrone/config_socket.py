"""The TCP connection on which the drone reports its settings."""

import contextlib
import socket

from quad_control.ardrone.read_back import MAX_REPORT, ReadBack


class ConfigSocket:
    """No call waits. Each read-back gets a new connection, so an old report cannot pass for a new one."""

    def __init__(self, address: tuple[str, int]) -> None:
        self._address = address
        self._read_back: ReadBack | None = None
        self._socket: socket.socket | None = None

    def serve(self, read_back: ReadBack | None) -> None:
        """Call it often, with the read-back that is under way."""
        if read_back is not self._read_back:
            self.close()
            self._read_back = read_back
        if read_back is None or read_back.ended:
            return
        try:
            self._poll(read_back)
        except (OSError, OverflowError):  # refused, unreachable, or a port past 65535
            read_back.end()

    def _poll(self, read_back: ReadBack) -> None:
        if self._socket is None:
            self._socket = socket.socket()
            self._socket.setblocking(False)
            with contextlib.suppress(BlockingIOError):
                self._socket.connect(self._address)
        try:
            data = self._socket.recv(MAX_REPORT)
        except BlockingIOError:
            with contextlib.suppress(OSError):
                self._socket.getpeername()  # fails until the connection is made
                read_back.receive(b"")
            return
        if data:
            read_back.receive(data)
        else:
            read_back.end()

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None
