"""Inlined callers and synthesized chains, against addr2line and the kernel's own stack traces."""

import subprocess

import pytest

import wire
from graph_guests import steady
from harness import on

pytestmark = pytest.mark.full

RETADDR, S390X = steady("qemu-x86_64-retaddr"), steady("qemu-s390x")
WORK = "grep -h . /proc/self/maps /proc/version /etc/passwd | wc"


def record(guest, tracewire, *options, first="true"):
    tracewire("record", *guest.target, "--graph", "exit_mmap,vfs_read", "--buffer-size", "64M",
              "--strict", *options, "--", "sh", "-c", f"{first}; {WORK}")


def calls_with_parents(guest, tracewire, *options):
    """Adds `parent`, the call one level up."""
    stacks = {}
    items = tracewire.jsonl("graph", "--vmlinux", guest.kernel.vmlinux(), *options)
    calls = [item for item in items if item["type"] == "call"]
    for call in calls:
        stack = stacks.setdefault(call["tid"], {})
        stack[call["depth"]] = call
        call["parent"] = stack.get(call["depth"] - 1)
    return calls


def addr2line_chains(guest, sites):
    """For each "symbol+0xoffset", the chains that it has in all symbols of that name."""
    def tool(name, *arguments, **options):
        return subprocess.run([f"{guest.board.toolchain}-{name}", *arguments], check=True,
                              capture_output=True, text=True, **options).stdout

    starts, queries = {}, []
    for line in tool("nm", "--defined-only", guest.kernel.vmlinux()).splitlines():
        address, _, name = line.split()
        starts.setdefault(name, []).append(int(address, 16))
    for site in sites:
        name, offset = site.split("+")
        queries += [(site, start + int(offset, 16) - 1) for start in starts[name]]
    answers = tool("addr2line", "-a", "-f", "-i", "-e", guest.kernel.vmlinux(),
                   input="".join(f"{address:#x}\n" for _, address in queries))
    chains = {}
    for (site, _), answer in zip(queries, ("\n" + answers).split("\n0x")[1:], strict=True):
        chains.setdefault(site, []).append(answer.split("\n")[1::2][::-1])
    return {site: [[name for name in chain if name][1:] for chain in found]
            for site, found in chains.items()}


def is_made_by_its_parent(call):
    """Not a tail call, an interrupt, or the callee of a function that cannot be traced."""
    returns_to = call.get("returns_to", call.get("call_site", "")).split("+")[0]
    return bool(call["parent"]) and returns_to.removesuffix(".cold") == call["parent"]["function"]


@on(RETADDR, S390X)
def test_every_chain_is_addr2lines(guest, tracewire):
    record(guest, tracewire)
    calls = calls_with_parents(guest, tracewire)
    placed = [call for call in calls if "call_site" in call and "module" not in call
              and "module" not in (call["parent"] or {})]
    chains = addr2line_chains(guest, {call["call_site"] for call in placed})
    print(f"{len(calls)} calls, {len(placed)} with a site, {len(chains)} sites, the deepest",
          max(len(call["inlined_into"]) for call in placed))
    assert len(placed) > 0.9 * len(calls) and len(chains) > 200
    assert [call for call in placed if call["inlined_into"] not in chains[call["call_site"]]] == []

    text = tracewire("graph", "--vmlinux", guest.kernel.vmlinux()).stdout
    assert 0 < text.count("zap_pte_range() (inlined) {") < sum(
        "zap_pte_range" in call["inlined_into"] for call in calls)
    assert "(inlined)" not in tracewire("graph", "--vmlinux", guest.kernel.vmlinux(),
                                        "--no-inline").stdout


def without_fields(tracewire, *fields):
    """A copy of the recording in which the formats no longer name these fields."""
    data, copy = (tracewire.folder / "trace.twr").read_bytes(), bytearray(wire.FILE_HEADER)
    at = len(copy)
    while at < len(data):
        kind, flags, target, size, sequence = wire.HEADER.unpack_from(data, at)
        at += wire.HEADER.size + 4 + size
        payload = data[at - size:at]
        if kind == wire.METADATA:
            payload, flags = wire.expand(flags, payload), flags & ~3
            for field in fields:
                payload = payload.replace(f" {field};".encode(), f" {field.upper()};".encode())
        if kind <= wire.TRACKING:
            header = wire.HEADER.pack(kind, flags, target, len(payload), sequence)
            copy += header + wire.checksum(header, payload) + payload
    path = tracewire.folder / "copy.twr"
    path.write_bytes(copy)
    return path


def share_placed(guest, tracewire, *hidden):
    """Of the calls that keep their site without these fields. Only a guess may be wrong."""
    pairs = list(zip(calls_with_parents(guest, tracewire),
                     calls_with_parents(guest, tracewire, without_fields(tracewire, *hidden)),
                     strict=True))
    judged = [(true, ours) for true, ours in pairs
              if "call_site" in ours and ("call_site" in true or "returns_to" in true)]
    wrong = [(true, ours) for true, ours in judged if ours["call_site"] != true.get("call_site")]
    assert [ours for _, ours in wrong if not ours.get("site_guessed")] == []
    assert len(wrong) <= len(judged) // 1000, wrong[:5]
    if "parent_ip" in hidden:
        assert all(ours.get("site_guessed") for _, ours in judged)
    same = [ours.get("call_site") == true.get("call_site") for true, ours in pairs
            if is_made_by_its_parent(true)]
    print(f"without {' and '.join(hidden)}, {sum(same)} of {len(same)} calls keep their site, "
          f"and {len(wrong)} guesses are wrong")
    return sum(same) / len(same)


@on(RETADDR)
def test_stock_kernels_means_give_the_chains_that_return_addresses_give(guest, tracewire):
    # One run then has both the function tracer's records and the true addresses.
    record(guest, tracewire, "--call-sites", "function", first=(
        "for option in /sys/kernel/tracing/instances/*/options/funcgraph-retaddr; "
        "do echo 1 > $option; done"))
    assert share_placed(guest, tracewire, "retaddr") >= 0.95
    assert share_placed(guest, tracewire, "retaddr", "parent_ip") > 0.25


@on(S390X)
def test_dwarf_alone_gives_no_chain_that_the_function_tracer_denies(guest, tracewire):
    record(guest, tracewire)
    assert share_placed(guest, tracewire, "parent_ip") > 0.25
    assert "/* site guessed */" in tracewire("graph", "--vmlinux", guest.kernel.vmlinux(),
                                             "copy.twr").stdout


def between_traced(stack, traced):
    """The real frames that are traced functions, each with the frames inlined into it."""
    groups, inlined = [], []
    for frame in stack:
        if frame.get("inlined"):
            inlined.append(frame["function"])
        else:
            if frame.get("function") in traced:
                groups.append((frame["function"], inlined))
            inlined = []
    return groups


def without_interrupted(theirs, ours):
    """An interrupt inside the tracer finds a function on the stack whose entry is yet to come."""
    names = [name for name, _ in ours]
    absent = [group for group in theirs if group[0] not in names]
    assert len(absent) <= sum("irq" in name for name in names)
    return [group for group in theirs if group not in absent]


def is_subsequence(some, everything):
    rest = iter(everything)
    return all(item in rest for item in some)


@on(RETADDR, S390X)
def test_synthesized_chains_agree_with_the_kernels_own(guest, tracewire):
    record(guest, tracewire, "-e", "mm_page_free,kmem_cache_free", "--call-graph", "kernel")
    options = ("-e", "kmem", "--vmlinux", guest.kernel.vmlinux())
    traced = {row["function"].split(".")[0] for row in tracewire.jsonl("graph", "--summary")}
    compared = uninterrupted = identical = 0
    for own, made in zip(tracewire.jsonl("report", *options),
                         tracewire.jsonl("report", "--synth-callchain=200", *options), strict=True):
        if "stack" not in own or made["stack"] == own["stack"]:
            continue
        assert made["stack_end"] == "complete"
        ours, theirs = between_traced(made["stack"], traced), between_traced(own["stack"], traced)
        names = [name for name, _ in theirs]
        # A function that has made a tail call is still in the graph, but no longer on the stack.
        outermost = [name for name, _ in ours if name in names][-1]
        theirs = without_interrupted(theirs[:len(names) - names[::-1].index(outermost)], ours)
        assert is_subsequence([name for name, _ in theirs], [name for name, _ in ours])
        assert all(not inlined or (name, inlined) in theirs or name not in names
                   for name, inlined in ours)
        compared += 1
        # An interrupt's first call has no site, and so lacks the frames inlined there.
        if not any("irq" in name for name, _ in ours):
            uninterrupted += 1
            identical += [group for group in ours if group[0] in names][1:] == theirs[1:]
    print(f"{compared} chains agree, and {identical} of {uninterrupted} are identical")
    assert compared > 50 and identical >= 0.95 * uninterrupted > 25


@on(S390X)
def test_a_chain_through_nested_devices_comes_out_whole(guest, tracewire):
    """Each device transmits through the one below it, in modules' code."""
    tunnels = 3  # as many as the kernel allows
    setup = ["modprobe dummy numdummies=0", "modprobe -a ipip bridge", "ip link add d0 type dummy",
             "ip link add b0 type bridge", "ip link set d0 master b0", "ip link set d0 up",
             "ip link set b0 arp off up", "ip address add 10.9.0.1/24 dev b0"]
    for n in range(1, tunnels + 1):
        setup += [f"ip tunnel add t{n} mode ipip local 10.9.{n - 1}.1 remote 10.9.{n - 1}.2",
                  f"ip address add 10.9.{n}.1/24 dev t{n}", f"ip link set t{n} up"]
    guest.run(" && ".join(setup))
    try:
        tracewire("record", *guest.target, "--graph", "__sys_sendto", "-e", "consume_skb",
                  "--buffer-size", "16M", "--", "ping", "-c1", "-W1", f"10.9.{tunnels}.2",
                  status=None)
    finally:
        guest.run("rmmod ipip bridge dummy")
    options = ("-e", "consume_skb", "--sysroot", guest.kernel.debug_root())
    stack = max((event.get("stack", []) for event in
                 tracewire.jsonl("report", "--synth-callchain=200", *options)), key=len)
    names = [frame["function"] for frame in stack]
    print(f"{len(stack)} frames")
    assert len(stack) > 64 and names[-1] == "__sys_sendto"
    assert names.count("ipip_tunnel_xmit") == tunnels
    assert any(frame.get("inlined") and frame["module"] == "[bridge]" for frame in stack)
