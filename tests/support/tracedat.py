"""Writes trace.dat files of every shape, from the format's manual pages and not from our writer.

Run it to make the seeds in tests/fuzz/seeds/tracedat again.
"""

import struct
import zlib
from dataclasses import dataclass, field
from pathlib import Path

DATE, CPU_STATS, BUFFER, UNAME, OFFSET, CPU_COUNT, TIME_SHIFT, TSC = 1, 2, 3, 5, 7, 8, 12, 14
TICK, MARKER = 40, 5
FIELD = "\tfield:{};\toffset:{};\tsize:{};\tsigned:{};\n"


@dataclass
class TraceDat:
    """`instances` maps a name to (CPU, events) pairs. An event is (time, value or marker text),
    or (time, None) for one that the kernel discarded."""
    instances: dict
    version: int = 7
    order: str = "<"
    long: int = 8
    page_size: int = 4096
    compression: str = "none"
    cpus: int = 4
    options: list = field(default_factory=list)
    events_per_page: int = 20
    size_includes_count: bool = False  # as from trace-cmd 3.3 on
    gap: int = 0  # a hole before the pages
    clocks: dict = field(default_factory=dict)  # by instance, in version 7; else "local"

    def pack(self, layout, *values):
        layout = layout.replace("L", "Q" if self.long == 8 else "I")
        return struct.pack(self.order + layout, *values)

    def sized(self, layout, text):
        return self.pack(layout, len(text)) + text.encode()

    def format(self, name, number, fields, print_format):
        common = [("unsigned short common_type", 0, 2, 0), ("u8 common_flags", 2, 1, 0),
                  ("u8 common_preempt_count", 3, 1, 0), ("int common_pid", 4, 4, 1)]
        lines = ["".join(FIELD.format(*one) for one in group) for group in (common, fields)]
        return self.sized("Q", f"name: {name}\nID: {number}\nformat:\n{lines[0]}\n{lines[1]}\n"
                               f"print fmt: {print_format}\n")

    def parts(self):
        start = 8 + self.long
        layout = (FIELD.format(" u64 timestamp", 0, 8, 0)
                  + FIELD.format(" local_t commit", 8, self.long, 1)
                  + FIELD.format(" char data", start, self.page_size - start, 0))
        marker = [("unsigned long ip", 8, self.long, 0), ("char buf[]", start, 0, 0)]
        return [b"header_page\0" + self.sized("Q", layout) + b"header_event\0" + bytes(8),
                self.pack("I", 1) + self.format("print", MARKER, marker, '"%s", REC->buf'),
                self.pack("I", 1) + b"test\0" + self.pack("I", 1)
                + self.format("tick", TICK, [("long value", 8, self.long, 1)],
                              '"value=%ld at %ps", REC->value, 0x1004'),
                self.sized("I", "1000 T ticker\n2000 T end\n"), self.sized("I", ""),
                self.sized("Q", "77 worker\n")]

    def entry(self, kind, delta):
        return self.pack("I", kind << 27 | delta if self.order == ">" else delta << 5 | kind)

    def page(self, events):
        body, before = b"", events[0][0]
        for time, value in events:
            if value is None:
                body += self.entry(29, time - before or 1) + self.pack("IQ", 12, 0)
                before = time
                continue
            if isinstance(value, str):
                payload = self.pack("HHiL", MARKER, 0, 77, 0) + value.encode() + b"\n\0"
            else:
                payload = self.pack("HHiL", TICK, 0, 77, value % (1 << 8 * self.long))
            payload += bytes(-len(payload) % 4)
            if (time - before) >> 27:
                body += self.entry(30, (time - before) % (1 << 27))
                body += self.pack("I", (time - before) >> 27)
                before = time
            body += self.entry(len(payload) // 4, time - before) + payload
            before = time
        return (self.pack("QL", events[0][0], len(body)) + body).ljust(self.page_size, b"\0")

    def squeeze(self, data):
        packed = zlib.compress(data)
        return self.pack("II", len(packed), len(data)) + packed

    def add_pages(self, out, events):
        """Returns the offset and the size that the table gives."""
        pages = [self.page(events[at:at + self.events_per_page])
                 for at in range(0, len(events), self.events_per_page)]
        out.seek(out.tell() + -out.tell() % self.page_size)
        offset = out.tell()
        if self.compression != "none":
            out.write(self.pack("I", len(pages)))
            pages = map(self.squeeze, pages)
        size = out.write(b"".join(pages))
        return offset, out.tell() - offset if self.size_includes_count else size

    def option(self, number, data):
        return self.pack("HI", number, len(data)) + data

    def first_options(self):
        options = [(UNAME, b"Linux board 6.12.0 riscv64\0"), *self.options]
        for name, cpus in self.instances.items():
            options += [(CPU_STATS, f"\nBuffer: {name}\n\n\0".encode())] if name else []
            options += [(CPU_STATS, f"CPU: {cpu}\nread events: {len(events)}\n\0".encode())
                        for cpu, events in cpus]
        return b"".join(self.option(*option) for option in options)

    def patch(self, out, at, data):
        end = out.tell()
        out.seek(at)
        out.write(data)
        out.seek(end)

    def write_6(self, out):
        out.write(b"".join(self.parts()) + self.pack("I", self.cpus) + b"options  \0")
        out.write(self.first_options())
        links = {}
        for name in filter(None, self.instances):
            links[name] = out.tell() + 6
            out.write(self.option(BUFFER, bytes(8) + name.encode() + b"\0"))
        out.write(bytes(2))
        for name, cpus in self.instances.items():
            table = out.tell()
            if name:
                self.patch(out, links[name], self.pack("Q", table))
            out.write(b"flyrecord\0" + bytes(16 * self.cpus))
            out.seek(self.gap, 1)
            for cpu, events in cpus:
                place = self.pack("QQ", *self.add_pages(out, events))
                self.patch(out, table + 10 + 16 * cpu, place)

    def add_section(self, out, number, data, compressed):
        offset = out.tell()
        out.write(self.pack("HHIQ", number, compressed, 0, len(data)) + data)
        return offset

    def add_options(self, out, link, options):
        """Returns where the offset of the next options goes."""
        offset = self.add_section(out, 0, options + self.option(0, bytes(8)), False)
        self.patch(out, link, self.pack("Q", offset))
        return out.tell() - 8

    def write_7(self, out):
        compressed = self.compression != "none"
        out.write(self.compression.encode() + b"\0\0" + bytes(8))
        link = out.tell() - 8
        options = self.first_options() + self.option(CPU_COUNT, self.pack("I", self.cpus))
        for number, part in enumerate(self.parts(), 16):
            part = self.squeeze(part) if compressed else part
            offset = self.add_section(out, number, part, compressed)
            options += self.option(number, self.pack("Q", offset))
        link = self.add_options(out, link, options)
        for name, cpus in self.instances.items():
            section = self.add_section(out, BUFFER, b"", compressed)
            out.seek(self.gap, 1)
            table = b"".join(self.pack("IQQ", cpu, *self.add_pages(out, events))
                             for cpu, events in cpus)
            self.patch(out, section + 8, self.pack("Q", out.tell() - section - 16))
            names = f"{name}\0{self.clocks.get(name, 'local')}\0"
            link = self.add_options(out, link, self.option(
                BUFFER, self.pack("Q", section) + names.encode()
                + self.pack("II", self.page_size, len(cpus)) + table))

    def write(self, path):
        with open(path, "wb") as out:
            out.write(b"\x17\x08Dtracing%d\0" % self.version
                      + self.pack("BBI", self.order == ">", self.long, self.page_size))
            (self.write_6 if self.version == 6 else self.write_7)(out)
        return path

    def shift(self, corrections, interpolate=True):
        """Gives every CPU these (time, offset, scaling, fraction bits)."""
        columns = [self.pack(f"{len(corrections)}q", *column) for column in zip(*corrections)]
        each = self.pack("I", len(corrections)) + b"".join(columns[:3])
        self.options.append((TIME_SHIFT, self.pack("QII", 1, interpolate, self.cpus)
                             + each * self.cpus + columns[3] * self.cpus))
        return self


def ticks(cpu, count, step=1_000_000):
    """Times that need more than 32 bits, and differ from CPU to CPU."""
    return cpu, [(5_000_000_000 + number * step + cpu, -number) for number in range(count)]


def write_seeds(folder):
    instances = {"": [ticks(0, 7), ticks(3, 4)], "other": [(1, [(5_000_500_000, "hello")])]}
    common = dict(page_size=256, events_per_page=3)
    TraceDat(instances, version=6, order=">", long=4, **common).write(folder / "v6")
    TraceDat(instances, compression="zlib", **common).write(folder / "v7-zlib")
    TraceDat(instances, order=">", **common).shift([(1, 5, 2, 1), (6 * 10**9, 9, 2, 1)]).write(
        folder / "v7-plain")


if __name__ == "__main__":
    write_seeds(Path(__file__).parents[1] / "fuzz/seeds/tracedat")
