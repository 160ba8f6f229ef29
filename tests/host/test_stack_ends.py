"""Where a stack begins, and that `complete` means that no caller is missing or invented."""

import struct
import subprocess

import pytest

from harness import Board, compile_program
from lab.peers import peer
from stack_oracle import names, report, tool

PID = 70
# Call-chain contexts, and the modes of a sample, from linux/perf_event.h.
HYPERVISOR, KERNEL, USER, DEFERRED, GUEST_KERNEL, FUTURE = (
    2**64 - number for number in (32, 128, 512, 640, 2176, 3000))
IN_KERNEL, IN_USER, IN_GUEST_USER, EXACT = 1, 2, 5, 1 << 14
KERNEL_CODE = 0xffffffff81000100
SOURCE = """
void leaf(void) {}
void sibling(void) {}
void middle(void) { leaf(); sibling(); }
int main(void) { middle(); }
"""


def record(kind, misc, body):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


class Program:
    """Writes perf.data files of one sample, which no emulated PMU can take."""

    def __init__(self, tracewire):
        self.tracewire, self.path = tracewire, tracewire.folder / "program"
        tool("x86_64-linux-gnu-gcc", "-no-pie", "-Wl,--build-id=none", "-xc", "-", "-o", self.path,
             text=SOURCE)
        rows = map(str.split, tool("nm", "--defined-only", self.path).splitlines())
        self.starts = {name: int(address, 16) for address, _, name in rows}

    def address(self, place):
        return self.starts[place] + 4 if isinstance(place, str) else place

    def write(self, address, chain, misc):
        name = bytes(self.path).ljust(len(bytes(self.path)) // 8 * 8 + 8, b"\0")
        addresses = [self.address(address), *map(self.address, chain)]
        data = record(1, IN_USER, struct.pack("<IIQQQ", PID, PID, 0x400000, 0x2000, 0) + name)
        data += record(9, misc, struct.pack(f"<QIIQQ{len(chain)}Q", addresses[0], PID, PID, 10**9,
                                            len(chain), *addresses[1:]))
        fields, precise = 0b100111, 2 << 15  # ip, tid, time and call chain
        attr = struct.pack("<IIQQQQQ", 0, 64, 0, 1000, fields, 0, precise).ljust(64 + 16, b"\0")
        data_at, arch = 104 + len(attr), struct.pack("<I8s", 8, b"x86_64")
        header = struct.pack("<8s8QQ24x", b"PERFILE2", 104, len(attr), 104, len(attr), data_at,
                             len(data), 0, 0, 1 << 6)
        features = struct.pack("<QQ", data_at + len(data) + 16, len(arch)) + arch
        (self.tracewire.folder / "perf.data").write_bytes(header + attr + data + features)

    def stack(self, address, chain, misc=IN_USER | EXACT):
        self.write(address, chain, misc)
        sample, = report(self.tracewire, "perf.data", "--sysroot", "/")
        assert int(sample["stack"][0]["address"], 16) == self.address(address)
        return [frame.get("function") for frame in sample["stack"]], sample["stack_end"]

    def summary(self):
        return self.tracewire("report", "perf.data", "--sysroot", "/").stderr


@pytest.fixture
def program(tracewire):
    return Program(tracewire)


CALLERS = ["middle", "main", "_start"]


def test_a_precise_sample_belongs_to_the_function_that_perf_names(program, tracewire):
    assert program.stack("leaf", [USER, "sibling", *CALLERS]) == (["leaf", *CALLERS], "gap")
    theirs = subprocess.run([peer("perf"), "script", "-i", tracewire.folder / "perf.data", "-G",
                             "-F", "ip,sym"], check=True, capture_output=True, text=True).stdout
    assert theirs.split()[1:] == ["leaf"]
    assert "had left the sampled function" in program.summary()


def test_skid_within_a_function_or_into_its_callee_loses_no_caller(program):
    later = program.address("leaf") + 1
    assert program.stack("leaf", [USER, later, *CALLERS]) == (["leaf", *CALLERS], "complete")
    early = program.starts["middle"] + 1
    assert program.stack(early, [USER, "leaf", *CALLERS]) == (CALLERS, "complete")


def test_skid_into_the_kernel_adds_no_kernel_frame(program):
    assert program.stack("leaf", [KERNEL, KERNEL_CODE, USER, "leaf", *CALLERS]) == (
        ["leaf", *CALLERS], "complete")


def test_a_kernel_sample_without_a_kernel_chain_starts_in_the_kernel(program):
    assert program.stack(KERNEL_CODE, [USER, "leaf", *CALLERS], IN_KERNEL) == (
        [None, "leaf", *CALLERS], "gap")


@pytest.mark.parametrize("context", [HYPERVISOR, GUEST_KERNEL, FUTURE])
def test_frames_of_another_context_leave_a_gap(program, context):
    chain = [KERNEL, KERNEL_CODE, context, 0x1234, USER, *CALLERS]
    assert program.stack(KERNEL_CODE, chain, IN_KERNEL) == ([None, *CALLERS], "gap")
    assert "1 of 1 stacks ended gap because frames of a" in program.summary()


def test_user_frames_that_never_came_are_not_a_complete_stack(program):
    for rest in [DEFERRED, 77], [USER]:
        assert program.stack(KERNEL_CODE, [KERNEL, KERNEL_CODE, *rest], IN_KERNEL) == (
            [None], "no-unwind-info")
    assert program.stack(KERNEL_CODE, [KERNEL, KERNEL_CODE], IN_KERNEL) == ([None], "complete")


def test_a_guests_address_gets_no_name_from_the_hypervisors_process(program):
    assert program.stack("leaf", [USER, *CALLERS], IN_GUEST_USER) == ([None, *CALLERS], "gap")


def record_here(tracewire, source, *arguments, call_graph="dwarf"):
    program = compile_program(Board.named("qemu-x86_64"), source)
    result = tracewire("record", "-e", "cpu-clock:u", "--call-graph", call_graph, "--", program,
                       *arguments, status=None)
    if result.returncode == 3:
        pytest.skip("this machine allows no perf events")
    assert result.returncode == 0, result.stderr


def test_a_zero_return_address_is_no_start_of_a_thread(tracewire):
    record_here(tracewire, "zero_return.c")
    assert {sample["stack_end"] for sample in report(tracewire)
            if names(sample)[-1:] == ["restart_job"]} == {"bad-unwind-info"}


def test_a_resolved_copy_counts_the_same_ends_and_gives_no_false_advice(tracewire):
    record_here(tracewire, "hard_stacks.c", "abyss", call_graph="dwarf,1024")
    tracewire("export", "--to", "twr", "--resolved", "-o", "copy.twr")
    samples = report(tracewire)
    cut = sum(sample["stack_end"] == "dump-too-small" for sample in samples)
    summary = tracewire("report", "copy.twr").stderr
    assert cut and f"{cut} of {len(samples)} stacks ended dump-too-small when this" in summary
    assert "--call-graph" not in summary
