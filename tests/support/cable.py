"""A serial cable between a pseudo-terminal and a guest's console: slow, noisy, or 7 bits wide."""

import contextlib
import os
import random
import select
import socket
import threading
import time
import tty

BURST = 128


class Cable:
    """`damage` is the share of bytes that are changed or dropped, in each direction."""

    def __init__(self, guest, baud=None, damage=0.0, seven_bits=False):
        self.baud, self.damage, self.seven_bits = baud, damage, seven_bits
        self.damaged = 0
        self.from_guest, self.to_guest = bytearray(), bytearray()
        self.master, self.slave = os.openpty()
        tty.setraw(self.slave)
        os.set_blocking(self.master, False)
        self.url = f"serial://{os.ttyname(self.slave)}"
        self.console = socket.socket(socket.AF_UNIX)
        self.console.connect(guest.console_address)
        self.console.setblocking(False)
        self.closed = threading.Event()
        ends = self.master, self.console.fileno()
        self.threads = [threading.Thread(target=self.carry, args=way, daemon=True) for way in (
            (*ends, self.to_guest, random.Random(1)),
            (*reversed(ends), self.from_guest, random.Random(2)))]
        for thread in self.threads:
            thread.start()

    def spoil(self, data, chance):
        spoilt = bytearray()
        for byte in data:
            if self.damage and chance.random() < self.damage:
                self.damaged += 1
                if chance.random() < 0.3:
                    continue
                byte = chance.randrange(256)
            spoilt.append(byte & 0x7F if self.seven_bits else byte)
        return spoilt

    def carry(self, source, sink, log, chance):
        free_at = 0.0
        while not self.closed.is_set():
            if not select.select([source], [], [], 0.05)[0]:
                continue
            data = os.read(source, BURST)
            if not data:
                return
            if self.baud:
                # A late wake-up of this thread must not slow the cable, nor a pause speed it up.
                free_at = max(free_at, time.monotonic() - 0.02) + len(data) * 10 / self.baud
                time.sleep(max(0.0, free_at - time.monotonic()))
            data = self.spoil(data, chance)
            log += data
            # Like a real port, it drops what nobody reads.
            while data and select.select([], [sink], [], 2)[1]:
                data = data[os.write(sink, data):]

    def type(self, text):
        os.write(self.slave, text.encode())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.closed.set()
        for thread in self.threads:
            thread.join()
        self.console.close()
        os.close(self.master)
        os.close(self.slave)


@contextlib.contextmanager
def on_console(guest, command="sh -i"):
    """Runs a program with the console as its terminal, and lets kernel messages show there."""
    device = f"/dev/{guest.board.console}"
    level = guest.run("cut -f1 /proc/sys/kernel/printk; dmesg -n 7").stdout.strip()
    job = guest.start(f"exec {command} <>{device} >&0 2>&0")
    try:
        yield job
    finally:
        job.signal("KILL")
        job.wait()
        guest.run(f"dmesg -n {level}; stty -F {device} sane")
