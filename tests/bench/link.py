"""A proxy on loopback that counts, and can throttle, what a target sends."""

import contextlib
import socket
import threading
import time

CHUNK = 16384
# Small, so that socket buffers do not stand in for the link's capacity.
SOCKET_BUFFER = 65536


class Link:
    """All its connections share one rate, in bits a second; 0 is no limit."""

    def __init__(self) -> None:
        self.rate = 0.0
        self.sent = 0
        self._free_at = 0.0
        self._lock = threading.Lock()

    def to_server(self, port: int, server_is_target: bool) -> int:
        """Returns the port that leads there."""
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, SOCKET_BUFFER)
        threading.Thread(target=self._serve, args=(listener, port, server_is_target),
                         daemon=True).start()
        return int(listener.getsockname()[1])

    def _serve(self, listener: socket.socket, port: int, server_is_target: bool) -> None:
        while True:
            client, server = listener.accept()[0], socket.socket()
            server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, SOCKET_BUFFER)
            # trace-cmd names a data port just before it listens there.
            for _ in range(100):
                if server.connect_ex(("127.0.0.1", port)) == 0:
                    break
                time.sleep(0.02)
            for source, sink in ((server, client), (client, server)):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                counted = (source is server) == server_is_target
                threading.Thread(target=self._pump, args=(source, sink, counted),
                                 daemon=True).start()

    def _pace(self, size: int) -> None:
        with self._lock:
            self.sent += size
            if not self.rate:
                return
            # A little credit makes up for sleeps that end late.
            self._free_at = max(self._free_at, time.monotonic() - 0.01) + 8 * size / self.rate
            wait = self._free_at - time.monotonic()
        time.sleep(max(wait, 0))

    def _pump(self, source: socket.socket, sink: socket.socket, counted: bool) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(CHUNK):
                if counted:
                    self._pace(len(data))
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_WR)
