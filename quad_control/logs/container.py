"""The records of an MCAP file, front to back, since a file that was cut off has no summary."""

import struct
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Metadata, Schema
from mcap.stream_reader import get_chunk_data_stream
from zstandard import ZstdError

from quad_control.core.errors import InputError

Raw = tuple[str, str, int, bytes]  # topic, type, the time it was logged, CDR

MAGIC = b"\x89MCAP0\r\n"
RECORD = struct.Struct("<BQ")  # opcode and length
MESSAGE = struct.Struct("<H4xQ8x")  # channel and log time
DAMAGE = (McapError, ZstdError, struct.error, KeyError, ValueError, RuntimeError, OverflowError, MemoryError)


class McapFile:
    """Messages are unpacked here, since the library's object for each takes most of a long log's time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.metadata: list[Metadata] = []
        self.whole = False
        self._schemas: dict[int, str] = {}
        self._channels: dict[int, tuple[str, str]] = {}

    def messages(self) -> Iterator[Raw]:
        """Up to the end, or to the first record that is cut off or damaged."""
        size = self.path.stat().st_size
        with self.path.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise InputError(f"{self.path}: not an MCAP file")
            try:
                while not self.whole:
                    head = file.read(RECORD.size)
                    length = RECORD.unpack(head)[1]
                    if length > size - file.tell():
                        return
                    yield from self._records(head + file.read(length))
            except DAMAGE:
                return

    def _records(self, data: bytes) -> Iterator[Raw]:
        end, channels, message = 0, self._channels, int(Opcode.MESSAGE)
        while end < len(data):
            opcode, length = RECORD.unpack_from(data, end)
            start = end + RECORD.size
            end = start + length
            if opcode == message:
                channel, logged = MESSAGE.unpack_from(data, start)
                topic, kind = channels[channel]
                yield topic, kind, logged, data[start + MESSAGE.size : end]
            else:
                yield from self._other(opcode, ReadDataStream(BytesIO(data[start:end])))

    def _other(self, opcode: int, stream: ReadDataStream) -> Iterator[Raw]:
        if opcode == Opcode.CHUNK:
            content, length = get_chunk_data_stream(Chunk.read(stream), validate_crc=True)
            yield from self._records(content.read(length))
        elif opcode == Opcode.SCHEMA:
            schema = Schema.read(stream)
            self._schemas[schema.id] = schema.name
        elif opcode == Opcode.CHANNEL:
            channel = Channel.read(stream)
            self._channels[channel.id] = (channel.topic, self._schemas.get(channel.schema_id, ""))
        elif opcode == Opcode.METADATA:
            self.metadata.append(Metadata.read(stream))
        elif opcode == Opcode.FOOTER:
            self.whole = True
