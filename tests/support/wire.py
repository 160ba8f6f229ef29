"""A second host, written from docs/protocol.md, for requests that the command line cannot make."""

import ctypes
import functools
import importlib
import select
import struct
import subprocess
import sys
import tempfile

import xxhash

from harness import ROOT, TIMEOUT

CONTROL, METADATA, TIMED, PAGES, SAMPLES, TRACKING, INDEX = range(1, 8)
HEADER = struct.Struct("<BBHII")
FILE_HEADER = b"\x89TWR\r\n\x1a\n" + struct.pack("<I", 1)


@functools.cache
def compile_schema(proto):
    """In a folder of its own, since another process may be compiling the same."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["protoc", f"-I{proto.parent}", f"--python_out={folder}", proto], check=True)
        sys.path.append(folder)
        return importlib.import_module(f"{proto.stem}_pb2")


@functools.cache
def schema():
    return compile_schema(ROOT / "common/wire.proto")


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def checksum(header: bytes, payload: bytes) -> bytes:
    return struct.pack("<I", xxhash.xxh32_intdigest(payload, xxhash.xxh32_intdigest(header)))


def frame(data: bytes = b"", kind: int = CONTROL, **body) -> bytes:
    message = schema().Message(data_size=len(data), **body).SerializeToString()
    payload = varint(len(message)) + message + data
    header = HEADER.pack(kind, 0, 0, len(payload), 0)
    return header + checksum(header, payload) + payload


def expand(flags: int, payload: bytes) -> bytes:
    if not flags & 3:
        return payload
    size = int.from_bytes(payload[:4], "little")
    plain = ctypes.create_string_buffer(size)
    lz4 = ctypes.CDLL("liblz4.so.1")
    assert lz4.LZ4_decompress_safe(payload[4:], plain, len(payload) - 4, size) == size
    return plain.raw


def messages(payload: bytes):
    """Yields the name, the body and the data of each."""
    at = 0
    while at < len(payload):
        size = shift = 0
        while not shift or payload[at - 1] & 128:
            size |= (payload[at] & 127) << shift
            at, shift = at + 1, shift + 7
        message = schema().Message.FromString(payload[at:at + size])
        name = message.WhichOneof("body")
        at += size + message.data_size
        yield name, getattr(message, name), payload[at - message.data_size:at]


def frames(path):
    """Yields the kind, target, metadata messages and stored bytes of each frame in a recording."""
    contents, at = path.read_bytes(), len(FILE_HEADER)
    while at < len(contents):
        kind, flags, target, size, _ = HEADER.unpack_from(contents, at)
        start, at = at, at + HEADER.size + 4 + size
        metadata = messages(expand(flags, contents[at - size:at])) if kind == METADATA else ()
        yield kind, target, list(metadata), contents[start:at]


def recorded(path):
    """Yields the target, name, body and data of each message in a recording."""
    for _, target, metadata, _ in frames(path):
        yield from ((target, *each) for each in metadata)


class Host:
    """A TLS connection to a guest's agent, through OpenSSL."""

    def __init__(self, guest):
        self.link = subprocess.Popen(
            ["openssl", "s_client", "-quiet", "-tls1_2", "-psk_identity", "tracewire", "-psk",
             guest.key, "-connect", f"127.0.0.1:{guest.ports[4823]}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0)
        self.recording = bytearray(FILE_HEADER)
        self.unread = []
        self.hello = self.until("hello")[-1][1]
        self.target = self.until("target")[-1][1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.link.kill()
        self.link.communicate()

    def send(self, data: bytes = b"", **body) -> None:
        self.link.stdin.write(frame(data, **body))

    def read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            assert select.select([self.link.stdout], [], [], TIMEOUT)[0], "the agent is silent"
            more = self.link.stdout.read(size - len(data))
            if not more:
                raise EOFError
            data += more
        return data

    def receive_frame(self) -> None:
        header, stored = self.read(HEADER.size), self.read(4)
        kind, flags, _, size, sequence = HEADER.unpack(header)
        payload = self.read(size)
        assert stored == checksum(header, payload)
        if kind != CONTROL:
            self.recording += header + stored + payload
        if kind in (CONTROL, METADATA, TIMED):
            self.unread += messages(expand(flags, payload))
        if sequence:
            self.send(acknowledge={"sequence": sequence})

    def until(self, name: str) -> list:
        """The messages up to the next of this name."""
        seen = []
        while not seen or seen[-1][0] != name:
            while not self.unread:
                self.receive_frame()
            seen.append(self.unread.pop(0))
            assert seen[-1][0] != "failure" or name == "failure", seen[-1][1]
        return seen

    def settle(self) -> None:
        """Returns once the agent has read all that was sent."""
        self.send(ping={})
        self.until("ping")
