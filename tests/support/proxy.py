"""A TCP proxy on loopback, for the faults of a link."""

import select
import socket
import threading
import time


class Proxy:
    """Forwards to a port of 127.0.0.1.

    Each connection is cut once it has carried the next of `cuts` bytes towards the host. While
    `down` is set, connections are closed at once; while `frozen` is set, new bytes are swallowed.
    With a `rate` it carries so many bytes a second.
    """

    def __init__(self, port: int, cuts=(), rate=0):
        self.port, self.rate = port, rate
        self.cuts = list(cuts)
        self.connections = 0
        self.carried = bytearray()
        self.down = threading.Event()
        self.frozen = threading.Event()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"tcp://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.down.set()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept(self):
        while True:
            try:
                host, _ = self.listener.accept()
            except OSError:
                return
            self.connections += 1
            self.frozen.clear()
            threading.Thread(target=self.serve, args=(host,), daemon=True).start()

    def serve(self, host):
        with host, socket.create_connection(("127.0.0.1", self.port)) as agent:
            for each in host, agent:
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            try:
                self.forward(host, agent)
            except ConnectionError:
                pass

    def forward(self, host, agent):
        left = self.cuts[0] if self.cuts else float("inf")
        dead = False
        while not self.down.is_set():
            for source in select.select([host, agent], [], [], 0.05)[0]:
                data = source.recv(1024 if self.rate else 65536)
                if self.rate:
                    time.sleep(len(data) / self.rate)
                dead = dead or self.frozen.is_set()
                if not data:
                    return
                if dead:
                    continue
                self.carried += data
                if source is agent and len(data) >= left:
                    host.sendall(data[:left])
                    self.cuts.pop(0)
                    return
                (host if source is agent else agent).sendall(data)
                left -= len(data) if source is agent else 0
