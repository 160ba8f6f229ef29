"""The true stacks of programs/hard_stacks.c, and llvm-symbolizer's opinion of addresses."""

import functools
import json
import re
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

from harness import BUILD, make

LEVELS = [f"level{a}{b}{c}" for a in (2, 1, 0) for b in (2, 1, 0) for c in (3, 2, 1, 0)]
RECURSION = "recursion" + " descend" * 5 + " busy spin"
# Outermost first. A sample may be anywhere along one.
WORK = [
    "cpu_milliseconds", RECURSION, f"inlines {' '.join(LEVELS)} busy spin",
    "callback compare spin", "signals on_signal busy spin",
    "signals on_signal on_inner_signal busy spin", "timer await_timer on_timer busy spin",
    "timer on_timer busy spin", "vdso", "stubs", "frames realigned busy spin", "frames crowded",
    "jit Script::compiled busy spin",
]
CHAINS = [chain.split() for chain in [
    *(f"main run_case repeat {work}" for work in WORK),
    *(f"{start} repeat {work}" for start in ("thread_main", "main run_case children")
      for work in (RECURSION, "cpu_milliseconds")),
    *(f"main run_case plugin repeat {work}" for work in
      ("plugin_main first_work", "plugin_main second_work", "cpu_milliseconds")),
    "main run_case threads", "main print_mappings", "main run_case plugin print_mappings",
]]
OWN_FUNCTIONS = {name for chain in CHAINS for name in chain}
COMMON_CASES = ["inlines", "recursion", "callback", "signals", "timer", "vdso", "stubs", "frames",
                "threads", "children"]


def samples_of(tracewire, *arguments, **options):
    return [record for record in tracewire.jsonl("report", *arguments, **options)
            if record["type"] == "sample"]


@functools.cache
def filter_program():
    make("filter-recording")
    return BUILD / "host/filter_recording"


def check_filtered(tracewire, whole, *arguments, **options):
    """With the agent's filter applied to trace.twr, the same samples give the same frames."""
    recording = tracewire.folder / "trace.twr"
    filtered = subprocess.run(filter_program(), input=recording.read_bytes(), check=True,
                              stdout=subprocess.PIPE).stdout
    (tracewire.folder / "filtered.twr").write_bytes(filtered)
    samples = samples_of(tracewire, "filtered.twr", *arguments, **options)
    assert len(samples) == len(whole)
    differing = [each for pair in zip(whole, samples) for each in pair
                 if len({str((one.get("stack"), is_whole(one))) for one in pair}) > 1]
    assert not differing, describe(differing)


def report(tracewire, *arguments, **options):
    samples = samples_of(tracewire, *arguments, **options)
    if tracewire.compares_filtered and (tracewire.folder / "trace.twr").exists() and not any(
            str(argument).endswith((".twr", ".data")) for argument in arguments):
        check_filtered(tracewire, samples, *arguments, **options)
    return samples


def user_frames(sample):
    return [frame for frame in sample["stack"] if not frame.get("kernel")]


def names(sample):
    return [frame.get("function") for frame in user_frames(sample)]


def own_names(sample):
    """The functions of the test programs in a stack, outermost first."""
    found = [frame.get("function", "").split(" ")[0] for frame in reversed(user_frames(sample))
             if not re.search(r"/(libc|ld)[-.6]", frame.get("module", ""))]
    return [name for name in found if name in OWN_FUNCTIONS]


def is_whole(sample):
    """Of its user frames. A gap lies among the kernel's, where its own walk missed a caller."""
    return sample.get("stack_end") == "complete" or (sample.get("stack_end") == "gap"
                                                     and sample["stack"][0].get("kernel", False))


def is_true(sample):
    own = own_names(sample)
    whole = is_whole(sample)
    return not own or any(chain[start:start + len(own)] == own
                          for chain in CHAINS for start in ([0] if whole else range(len(chain))))


def describe(samples):
    kinds = Counter((sample["stack_end"], *(frame.get("function") or
                                            f"{frame.get('module')}@{frame['address']}"
                                            for frame in user_frames(sample)[:9]))
                    for sample in samples)
    return "\n".join(f"{count} {' '.join(kind)}" for kind, count in kinds.most_common(12))


def inside_main(samples):
    """By time, since an incomplete stack does not tell: each thread from its first own frame to
    its last."""
    threads = defaultdict(list)
    for sample in samples:
        threads[sample["tid"], sample["comm"]].append(sample)
    inside = []
    for run in threads.values():
        marks = [index for index, sample in enumerate(run) if own_names(sample)]
        inside += run[marks[0]:marks[-1] + 1] if marks else []
    return [sample for sample in inside if user_frames(sample)]


def check_stacks(samples, *expected_leaves):
    """No stack is wrong, 99% are complete, and each expected function was seen."""
    wrong = [sample for sample in samples if not is_true(sample)]
    assert not wrong, describe(wrong)
    inside = inside_main(samples)
    short = [sample for sample in inside if not is_whole(sample)]
    print(f"{len(inside) - len(short)} of {len(inside)} complete\n{describe(short)}")
    assert len(short) <= len(inside) // 100, describe(short)
    seen = {name for sample in inside if is_whole(sample)
            for name in own_names(sample)}
    assert not {"main", *expected_leaves} - seen, seen


def tool(*command, text=None):
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def code_segments(file):
    """(offset, address, size) of each executable segment."""
    rows = re.findall(r"LOAD +(\S+) (\S+) \S+ (\S+) \S+ R.E", tool("readelf", "-lW", file))
    return [[int(number, 16) for number in row] for row in rows]


def physical_frames(sample):
    """Each address of a stack with its inline chain."""
    chain = []
    for frame in user_frames(sample):
        chain.append(frame)
        if not frame.get("inlined"):
            yield int(frame["address"], 16), chain
            chain = []


def chains_by_file_offset(samples, printed_mappings):
    mappings = defaultdict(list)
    for row in re.finditer(r"^(\d+) (\w+)-(\w+) \S+ (\w+) \S+ \d+ +(/.*)", printed_mappings, re.M):
        mappings[int(row[1]), row[5]].append([int(row[index], 16) for index in (2, 3, 4)])
    found = defaultdict(dict)
    first_process = int(printed_mappings.split()[0])
    for sample in (sample for sample in samples if sample["pid"] == first_process):
        for depth, (address, chain) in enumerate(physical_frames(sample)):
            module = chain[0].get("module")
            for start, end, offset in mappings[sample["pid"], module]:
                if start <= address < end:
                    found[module][address - start + offset, depth > 0] = chain
    return found


def symbolize(file, sysroot, addresses):
    output = tool("llvm-symbolizer", "--output-style=JSON", f"--obj={file}",
                  f"--debug-file-directory={sysroot}/usr/lib/debug",
                  text="".join(f"{address:#x}\n" for address in addresses))
    return [json.loads(line)["Symbol"] for line in output.splitlines()]


def agrees(chain, answer):
    """libc's functions have many aliases, and a symbolizer may choose any."""
    aliased = re.search(r"/(libc|ld)[-.6]", chain[0]["module"]) or "/tmp/" not in chain[0]["module"]
    aliased = aliased or chain[-1].get("function") not in OWN_FUNCTIONS

    def same(frame, other):
        name = re.sub(r"^__GI_", "", other["FunctionName"])
        return (frame.get("line", 0) == other["Line"]
                and (not other["Line"] or Path(frame["file"]).name == Path(other["FileName"]).name)
                and (frame.get("function") == name or aliased and not frame.get("inlined")))

    return len(chain) == len(answer) and all(map(same, chain, answer))


def check_symbols(samples, printed_mappings, sysroot):
    """Compares every distinct address with llvm-symbolizer, and returns how many there were."""
    checked = 0
    for module, chains in chains_by_file_offset(samples, printed_mappings).items():
        file = Path(sysroot) / module.lstrip("/")
        segments = code_segments(file)
        addresses = [next(offset - start + address for start, address, size in segments
                          if start <= offset <= start + size) for offset, _ in chains]
        exact = symbolize(file, sysroot, addresses)
        in_call = symbolize(file, sysroot, [address - 1 for address in addresses])
        for ((offset, outer), chain), here, before in zip(chains.items(), exact, in_call):
            # An outer frame is at a call, unless a signal interrupted it.
            assert agrees(chain, here) or outer and agrees(chain, before), (
                module, hex(offset), chain, before if outer else here)
        checked += len(chains)
    return checked
