"""Writes recordings of made-up machines, whose right answers are known to the nanosecond."""

import struct
from collections import defaultdict

import wire

START = 10**9
US, MS = 10**3, 10**6
RUNNABLE, SLEEPING, BLOCKED, EXITED = 0x100, 1, 2, 0x20
IN_IRQ, IN_SOFTIRQ = 0x08, 0x10
PAGE_SIZE = 4096
CODE = 0x7F0000000000
CONTEXT_USER = 2**64 - 512
SAMPLE_TYPE = 0x101A7  # IDENTIFIER, IP, TID, TIME, CPU, PERIOD, CALLCHAIN
COUNTERS = {"cpu-clock": 0, "page-faults": 2}
TYPES = {"i": ("int", 4), "q": ("long", 8), "16s": ("char", 16)}
WAKE = ("comm:16s pid:i target_cpu:i", '"pid=%d", REC->pid')
EVENTS = {
    "sched:sched_switch": ("prev_comm:16s prev_pid:i prev_state:q next_comm:16s next_pid:i",
                           '"next_pid=%d", REC->next_pid'),
    "sched:sched_waking": WAKE,
    "sched:sched_wakeup": WAKE,
    "sched:sched_wakeup_new": WAKE,
    "sched:sched_migrate_task": ("pid:i orig_cpu:i dest_cpu:i", '"pid=%d", REC->pid'),
    "irq:irq_handler_entry": ("irq:i name:16s", '"irq=%d name=%s", REC->irq, REC->name'),
    "irq:irq_handler_exit": ("irq:i", '"irq=%d", REC->irq'),
    "irq:softirq_entry": ("vec:i", '"vec=%u [action=%s]", REC->vec, "NET_RX"'),
    "irq:softirq_exit": ("vec:i", '"vec=%u", REC->vec'),
}
HEADER_PAGE = (b"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
               b"\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
               b"\tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n")


def describe_event(name, number, fields, print_format):
    """Returns the format file, and how to pack a record with its header word."""
    text = f"name: {name}\nID: {number}\nformat:\n"
    for declaration, offset, size in (("unsigned short common_type", 0, 2),
                                      ("unsigned char common_flags", 2, 1),
                                      ("unsigned char common_preempt_count", 3, 1),
                                      ("int common_pid", 4, 4)):
        text += f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:0;\n"
    text, codes, offset = text + "\n", "<IHBxi", 8
    for field, code in (each.split(":") for each in fields.split()):
        kind, size = TYPES[code]
        suffix = "[16]" if kind == "char" else ""
        text += f"\tfield:{kind} {field}{suffix};\toffset:{offset};\tsize:{size};\tsigned:1;\n"
        codes, offset = codes + code, offset + size
    return f"{text}\nprint fmt: {print_format}\n".encode(), struct.Struct(codes)


def packed_words(*words):
    """Each word spelled out, which the sample packing always allows."""
    return b"".join(b"\xd7" + struct.pack("<Q", 2 * word if word < 2**63 else 2**65 - 2 * word - 1)
                    for word in words)


def message(data=b"", **body):
    return wire.frame(data, **body)[wire.HEADER.size + 4:]


class Machine:
    """Times count from the start, and go forward on each CPU. `names` maps threads to commands."""

    def __init__(self, name="board", cpus=2, online=None, names=None, events=None):
        self.name, self.cpus, self.online = name, cpus, online or f"0-{cpus - 1}"
        self.names = {0: "swapper", **(names or {})}
        self.formats = {event: (number, *describe_event(event.split(":")[1], number, *about))
                        for number, (event, about)
                        in enumerate({**EVENTS, **(events or {})}.items(), 100)}
        self.clock = "mono_raw"
        self.current = defaultdict(int)
        self.pages, self.last_time = defaultdict(list), {}
        self.samples = defaultdict(list)
        self.functions, self.chains = {}, {}
        self.messages, self.losses = [], []

    def event(self, time, cpu, name, *fields, flags=0):
        number, _, layout = self.formats[name]
        pages, delta = self.pages[cpu], time - self.last_time.get(cpu, -2**27)
        if delta >= 2**27 or len(pages[-1]) + layout.size > PAGE_SIZE:
            pages.append(bytearray(struct.pack("<QQ", START + time, 0)))
            delta = 0
        self.last_time[cpu] = time
        pages[-1] += layout.pack(delta << 5 | (layout.size - 4) // 4, number, flags,
                                 self.current[cpu], *fields)

    def discard(self, time, cpu):
        """An event that the kernel took back, too late to remove it from the page."""
        delta, self.last_time[cpu] = time - self.last_time[cpu], time
        self.pages[cpu][-1] += struct.pack("<IIQ", (delta or 1) << 5 | 29, 12, 0)

    def start_page(self, time, cpu, stamp):
        """Deltas count from `time`, whatever the header's `stamp` says."""
        self.pages[cpu].append(bytearray(struct.pack("<QQ", START + stamp, 0)))
        self.last_time[cpu] = time

    def notice_cpus(self, time, online):
        self.messages.append(message(cpu_state={"time": START + time, "online_cpus": online}))

    def comm(self, tid):
        return self.names.get(tid, "task").encode()

    def switch(self, time, cpu, to, state=RUNNABLE):
        tid = self.current[cpu]
        self.event(time, cpu, "sched:sched_switch", self.comm(tid), tid, state, self.comm(to), to)
        self.current[cpu] = to

    def wake(self, time, cpu, tid, onto=None, event="sched:sched_waking", flags=0):
        self.event(time, cpu, event, self.comm(tid), tid, cpu if onto is None else onto,
                   flags=flags)

    def lose(self, time, cpu, count):
        self.losses.append(message(loss={"cause": "FTRACE_OVERRUN", "time": START + time,
                                         "cpu": cpu, "count": count}))

    def sample(self, time, cpu, tid, stack, period=MS, counter="cpu-clock"):
        """`stack` is a tuple of function names, outermost first."""
        if stack not in self.chains:
            chain = [self.functions.setdefault(name, CODE + 64 * len(self.functions)) + 8
                     for name in reversed(stack)]
            size = 9 + len(chain)
            self.chains[stack] = (packed_words(size, 0, 0, 0, 0, 0, 9 | 2 << 32 | 8 * size << 48),
                                  chain[0], packed_words(len(chain) + 1, CONTEXT_USER, *chain))
        head, address, tail = self.chains[stack]
        self.names.setdefault(tid, "task")
        self.samples[cpu].append(head + packed_words(
            COUNTERS[counter] + 1, address, tid << 32 | 1, START + time, cpu, period) + tail)

    def describe(self):
        yield message(target={"name": self.name, "machine": "x86_64", "long_size": 8,
                              "page_size": PAGE_SIZE, "kernel": "6.12.0",
                              "possible_cpus": f"0-{self.cpus - 1}", "online_cpus": self.online})
        yield message(HEADER_PAGE, kernel_file={"kind": "HEADER_PAGE"})
        yield message(buffer={"clock": self.clock, "sub_buffer_size": PAGE_SIZE})
        for event, (_, text, _) in self.formats.items():
            yield message(text, kernel_file={"name": event.split(":")[0]})
        for index, (name, config) in enumerate(COUNTERS.items()):
            yield message(perf_event={"index": index, "leader": index, "name": name, "attr": {
                "type": 1, "config": config, "sample_period": 1, "sample_type": SAMPLE_TYPE}})
            yield message(struct.pack("<Q", config + 1), perf_ids={"index": index})
        for tid in filter(None, self.names):
            yield message(task={"pid": 1 if self.samples else tid, "tid": tid,
                                "comm": self.comm(tid)[:15]})
        symbols = "".join(f"{address:x} 40 {name}\n" for name, address in self.functions.items())
        yield message(symbols.encode(), kernel_file={"kind": "JIT_MAP", "pid": 1})
        yield message(b"//anon", map={"pid": 1, "start": CODE, "end": CODE + 2**30})
        yield from self.messages
        yield message(started={"time": START})

    def frames(self):
        for each in self.describe():
            yield wire.METADATA, each
        for cpu, pages in self.pages.items():
            for page in pages:
                struct.pack_into("<Q", page, 8, len(page) - 16)
                yield wire.PAGES, struct.pack("<HHI", 0, cpu, len(page)) + page
        for cpu, samples in self.samples.items():
            for at in range(0, len(samples), 500):
                chunk = b"".join(samples[at:at + 500])
                yield wire.SAMPLES, struct.pack("<HHI", 0, cpu, len(chunk)) + chunk
        for loss in self.losses:
            yield wire.TIMED, loss
        yield wire.METADATA, message(finished={})

    def run_under(self, host_index, *vcpu_threads):
        self.messages.append(message(struct.pack(f"<{len(vcpu_threads)}I", *vcpu_threads),
                                     guest={"host_target": host_index}))


def hotplug(returns):
    """Of 100 ms, CPU 1 works for 10 and goes offline. It `returns` at 60, to work for 10 more."""
    board = Machine(names={10: "worker", 20: "migration/1", 30: "other"})
    board.switch(0, 0, 30)
    board.switch(0, 1, 10)
    board.switch(10 * MS, 1, 20, SLEEPING)
    board.notice_cpus(15 * MS, "0")
    if returns:
        board.current[1] = 0
        board.switch(60 * MS, 1, 10)
        board.notice_cpus(65 * MS, "0-1")
        board.switch(70 * MS, 1, 0, SLEEPING)
    board.switch(100 * MS, 0, 0, SLEEPING)
    return board


def save(path, *machines):
    with open(path, "wb") as file:
        file.write(wire.FILE_HEADER)
        for target, machine in enumerate(machines):
            for kind, payload in machine.frames():
                header = wire.HEADER.pack(kind, 0, target, len(payload), 0)
                file.write(header + wire.checksum(header, payload) + payload)
    return path
