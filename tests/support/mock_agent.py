"""An agent on stdio that plays a part, for what no guest can be made to do.

Its argument is a JSON file with any of: "hello" and "target" (their fields), "files" (path to
text), and "frames": what follows Started, each a kind and one message's fields or, in hex, bytes.
"""

import errno
import json
import sys
import time

from wire import CONTROL, HEADER, METADATA, checksum, messages, schema, varint


def encoded(data: bytes = b"", **body) -> bytes:
    message = schema().Message(data_size=len(data), **body).SerializeToString()
    return varint(len(message)) + message + data


def send(payload: bytes, kind: int = CONTROL, sequence: int = 0) -> None:
    header = HEADER.pack(kind, 0, 0, len(payload), sequence)
    sys.stdout.buffer.write(header + checksum(header, payload) + payload)
    sys.stdout.buffer.flush()


def requests():
    while header := sys.stdin.buffer.read(HEADER.size + 4):
        yield from messages(sys.stdin.buffer.read(HEADER.unpack(header[:-4])[3]))


def now() -> int:
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)


def answer(files: dict[str, str], query) -> bytes:
    names = {path.removeprefix(f"{query.path}/").split("/")[0]
             for path in files if path.startswith(f"{query.path}/")}
    text = files.get(query.path, "".join(f"{name}\0" for name in sorted(names)))
    return encoded(text.encode(), answer=dict(id=query.id, error=0 if text else errno.ENOENT))


def play(part: dict, target: bytes) -> None:
    frames = [(METADATA, target + encoded(started=dict(time=now())))]
    for kind, body in part.get("frames", []):
        if isinstance(body, dict):
            frames.append((kind, encoded(body.pop("data", "").encode(), **body)))
        else:
            frames.append((kind, bytes.fromhex(body)))
    frames.append((METADATA, encoded(finished=dict(time=now()))))
    for sequence, (kind, payload) in enumerate(frames, 1):
        send(payload, kind, sequence)


def main() -> None:
    with open(sys.argv[1]) as file:
        part = json.load(file)
    target = encoded(target={"machine": "x86_64", "long_size": 8, "page_size": 4096,
                             "possible_cpus": "0-4", **part.get("target", {})})
    send(encoded(hello={"protocol": 1, "features": 31, **part.get("hello", {})}) + target)
    for name, body, _ in requests():
        if name == "ping":
            send(encoded(ping=dict(host_time=body.host_time, target_time=now())))
        elif name == "query":
            send(answer(part.get("files", {}), body))
        elif name == "start":
            play(part, target)


if __name__ == "__main__":
    main()
