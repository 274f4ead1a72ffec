"""The messages between the C++ library (python_host.cc) and a process that runs a model.

A message is the lengths of its two parts as 64-bit numbers, then a JSON object, then data. The
object lists under `arrays` the arrays that the data begins with, and the rest of the data is a
model's file. Each request gets one answer, which holds `error` if the request has failed.
"""

import json
import os
import select
import struct
from dataclasses import dataclass
from typing import Any, Self

SIZES = struct.Struct("=QQ")


@dataclass
class Message:
    fields: dict[str, Any]
    data: bytes | bytearray = b""


@dataclass
class Pipes:
    """They have no buffer, so another process can take them over between two messages."""

    reading: int
    writing: int

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.reading)
        os.close(self.writing)

    def read(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            if not (count := os.readv(self.reading, [rest])):
                raise EOFError
            rest = rest[count:]
        return data

    def receive(self) -> Message | None:
        """None once the campaign has closed its end."""
        try:
            text, data = SIZES.unpack(self.read(SIZES.size))
            return Message(json.loads(self.read(text)), self.read(data))
        except EOFError:
            return None

    def ended(self) -> bool:
        poll = select.poll()
        poll.register(self.reading, select.POLLHUP)
        return bool(poll.poll(0))

    def send(self, message: Message) -> None:
        text = json.dumps(message.fields).encode()
        rest = memoryview(SIZES.pack(len(text), len(message.data)) + text + message.data)
        while rest:
            rest = rest[os.write(self.writing, rest) :]
