"""`graph` and --synth-callchain on made-up recordings, whose right answers are known."""

import random

import pytest

from scenario import START, US, Machine, message, save

KERNEL = 0x7FFF00000000
IRQS_OFF = 0x01
ENTRY, EXIT = "ftrace:fgraph_retaddr_entry", "ftrace:funcgraph_exit"
EVENTS = {ENTRY: ("func:q depth:i retaddr:q", '"%ps", REC->func'),
          EXIT: ("func:q depth:i calltime:q rettime:q", '"%ps", REC->func')}


class Kernel(Machine):
    """Each record comes 10 us after the one before."""

    def __init__(self):
        super().__init__(events=EVENTS, names={7: "cat", 8: "ls"})
        self.symbols, self.stacks, self.now, self.silent = {}, {}, 0, False
        self.on(0, 7)

    def on(self, cpu, tid):
        self.cpu, self.current[cpu] = cpu, tid
        self.stack = self.stacks.setdefault(tid or f"idle {cpu}", [])

    def address(self, name):
        return self.symbols.setdefault(name, KERNEL + 0x100 * len(self.symbols))

    def add(self, *record, **options):
        self.now += 10 * US
        if not self.silent:
            self.event(self.now, self.cpu, *record, **options)

    def enter(self, *names, site=None, extra_depth=0, flags=0):
        for name in names:
            caller = site or (self.stack[-1][0] if self.stack else "outside")
            depth = len(self.stack) + extra_depth
            self.add(ENTRY, self.address(name), depth, self.address(caller) + 0x10 + len(name),
                     flags=flags)
            self.stack.append((name, depth, START + self.now))

    def leave(self, count=1):
        for _ in range(count):
            name, depth, called = self.stack.pop()
            self.add(EXIT, self.address(name), depth, called, START + self.now + 10 * US)

    def call(self, *names, **options):
        self.enter(*names, **options)
        self.leave(len(names))

    def mark(self, number):
        self.add("irq:irq_handler_exit", number)

    def save(self, folder):
        self.address("_etext")
        symbols = "".join(f"{at:x} T {name}\n" for name, at in self.symbols.items())
        self.messages.append(message(symbols.encode(), kernel_file={"kind": "KALLSYMS"}))
        save(folder / "trace.twr", self)


@pytest.fixture
def kernel():
    return Kernel()


@pytest.fixture
def shown(kernel, tracewire, tmp_path):
    """The right-hand side of the text."""
    def run(*options):
        if not kernel.messages:
            kernel.save(tmp_path)
        return [line.split(" | ", 1)[1] for line in
                tracewire("graph", *options).stdout.splitlines()[1:]]
    return run


def test_tasks_keep_their_own_nests_through_switches_and_migration(kernel, shown, tracewire):
    kernel.enter("read", "schedule")
    kernel.on(0, 8)
    kernel.call("stat", "lookup")
    kernel.on(1, 7)
    kernel.mark(5)
    kernel.leave(2)
    assert shown() == ["stat() {", "  lookup();", "} /* stat */",
                       "read() {", "  schedule() {", "    /* irq_handler_exit: irq=5 */",
                       "  } /* schedule */", "} /* read */"]
    lines = tracewire("graph").stdout.splitlines()
    assert lines[4] == "    1.000010 [000] cat-7                      80.000 us | read() {"
    assert lines[8].startswith("    1.000090 [001] cat-7 ")
    assert shown("--comm", "ls") == ["stat() {", "  lookup();", "} /* stat */"]
    assert shown("-e", "sched") == [line for line in shown() if "irq" not in line][:4] + [
        "  schedule();", "} /* read */"]


def test_each_cpu_has_an_idle_task_of_its_own(kernel, shown):
    for cpu in (0, 1):
        kernel.on(cpu, 0)
        kernel.enter(f"idle{cpu}")
    for cpu in (0, 1):
        kernel.on(cpu, 0)
        kernel.leave()
    assert shown() == ["idle0();", "idle1();"]


def test_a_start_in_mid_stack_keeps_the_depth(kernel, shown):
    kernel.silent = True
    kernel.enter("a", "b")
    kernel.silent = False
    kernel.call("c")
    kernel.leave()
    kernel.enter("d")
    assert shown() == ["  b() { /* entry not recorded */", "    /* gap: calls are missing here */",
                       "    c();", "  } /* b */", "  d() {",
                       "  } /* d */ /* exit not recorded */"]


def test_a_later_call_after_a_loss_is_not_taken_for_the_open_one(kernel, shown):
    kernel.enter("a", "b")
    kernel.silent = True
    kernel.leave()
    kernel.enter("b")
    kernel.lose(kernel.now, 0, 2)
    kernel.silent = False
    kernel.call("c")
    kernel.leave(2)
    assert shown() == ["a() {", "  b() {", "    /* gap: LOST 2 events: ftrace-overrun */",
                       "  } /* b */ /* exit not recorded */", "  b() { /* entry not recorded */",
                       "    c();", "  } /* b */", "} /* a */"]


def test_an_interrupt_inside_the_tracer_is_no_gap(kernel, shown, tracewire):
    kernel.enter("a")
    kernel.call("b")
    kernel.call("irq", "handler", extra_depth=1, flags=IRQS_OFF)
    kernel.leave()
    assert shown() == ["a() {", "  b();", "    irq() {", "      handler();", "    } /* irq */",
                       "} /* a */"]
    assert [call["self"] // US for call in tracewire.jsonl("graph")] == [30, 10, 20, 10]


def test_exits_alone_are_nested_with_their_events(kernel, shown):
    kernel.silent = True
    kernel.enter("a", "b")
    kernel.silent = False
    kernel.mark(1)
    kernel.leave()
    kernel.mark(2)
    kernel.leave()
    assert shown() == ["a() {", "  b() {", "    /* irq_handler_exit: irq=1 */", "  } /* b */",
                       "  /* irq_handler_exit: irq=2 */", "} /* a */"]


def test_a_site_outside_the_parent_is_not_used(kernel, shown, tracewire):
    kernel.enter("a")
    kernel.call("b")
    kernel.call("c", site="untraced")
    kernel.leave()
    assert shown("--sites")[1:3] == ["  b(); /* <-a+0x11 */", "  c();"]
    stray = tracewire.jsonl("graph")[2]
    assert "call_site" not in stray and stray["returns_to"] == "untraced+0x11"


def test_the_summary_and_the_profile_add_up(kernel, tracewire, tmp_path):
    kernel.enter("a")
    kernel.call("b")
    kernel.call("b", "c")
    kernel.leave()
    kernel.save(tmp_path)
    rows = tracewire.jsonl("graph", "--summary")
    assert [[row["function"], row["calls"]] + [row[key] // US for key in
                                               ("total", "self", "mean", "max")]
            for row in rows] == [["a", 1, 70, 30, 70, 70], ["b", 2, 40, 30, 20, 30],
                                 ["c", 1, 10, 10, 10, 10]]
    assert tracewire("graph", "--summary", "--sort", "calls").stdout.splitlines()[1].split() == \
        "2 40.0 us 30.0 us 20.0 us 30.0 us b".split()
    folded = tracewire("profile", "--format", "folded").stdout.replace("_[k]", "")
    assert sorted(line.removeprefix("cat;") for line in folded.splitlines()) == \
        ["a 30000", "a;b 30000", "a;b;c 10000"]


def test_a_name_from_the_target_stays_text(kernel, shown, tracewire):
    kernel.call('a\x1b]0;"')
    assert shown() == ['a\\x1b]0;"();']
    assert tracewire.jsonl("graph")[0]["function"] == 'a\x1b]0;"'


def synthesized(tracewire, *options):
    return tracewire.jsonl("report", "-e", "irq", *options)


def test_a_synthesized_chain_is_as_long_as_asked(kernel, tracewire, tmp_path):
    names = [f"f{depth}" for depth in range(150)]
    kernel.mark(0)
    kernel.enter(*names)
    kernel.mark(1)
    kernel.leave(150)
    kernel.save(tmp_path)
    for option, count, end in (("", 16, "max-stack"), ("=149", 149, "max-stack"),
                               ("=150", 150, "complete"), ("=200", 150, "complete")):
        outside, inside = synthesized(tracewire, "--synth-callchain" + option)
        assert "stack" not in outside
        assert [frame["function"] for frame in inside["stack"]] == names[::-1][:count]
        assert inside["stack_end"] == end
    assert tracewire("report", "--synth-callchain=200").stderr == ""
    raised = tracewire("report", "--synth-callchain=200", "--max-stack", "5")
    assert raised.stderr.count("\n") == 1 and "raised from 5 to 200" in raised.stderr
    assert raised.stdout.count("\n\t") == 150
    assert "1024" in tracewire("report", "--synth-callchain=1025", status=2).stderr

    folded = tracewire("profile", "--format", "folded", "-e", "irq", "--synth-callchain=200")
    assert ";".join(names) + " 1" in folded.stdout.replace("_[k]", "")
    tracewire("export", "--to", "twr", "--resolved", "--synth-callchain=200", "-o", "out.twr")
    assert len(synthesized(tracewire, "out.twr")[1]["stack"]) == 150


def test_a_synthesized_chain_stops_where_a_loss_leaves_doubt(kernel, tracewire, tmp_path):
    kernel.enter("a")
    kernel.lose(kernel.now + 1, 0, 9)
    kernel.mark(0)
    kernel.enter("b")
    kernel.mark(1)
    kernel.save(tmp_path)
    _, doubtful, partial = synthesized(tracewire, "--synth-callchain")
    assert "stack" not in doubtful
    assert [frame["function"] for frame in partial["stack"]] == ["b"]
    assert partial["stack_end"] == "no-unwind-info"


@pytest.mark.parametrize("seed", range(4))
def test_random_losses_never_give_a_wrong_call(kernel, shown, tracewire, seed):
    rng, truth = random.Random(seed), set()
    for _ in range(3000):
        if rng.random() < 0.02:
            kernel.on(0, rng.choice((7, 8)))
        if rng.random() < (0.2 if kernel.silent else 0.02):
            if kernel.silent:
                kernel.lose(kernel.now + 1, 0, 1)
            kernel.silent = not kernel.silent
        if len(kernel.stack) > rng.randrange(8):
            name, depth, called = kernel.stack[-1]
            kernel.leave()
            truth.add((kernel.current[0], name, depth, START + kernel.now - called))
        else:
            kernel.enter(rng.choice("abc"))
    lines = shown()
    assert sum(line.count("{") for line in lines) == sum(line.count("}") for line in lines)
    calls = [item for item in tracewire.jsonl("graph") if "duration" in item]
    assert len(calls) > len(truth) * 0.8
    assert {(call["tid"], call["function"], call["depth"], call["duration"])
            for call in calls} <= truth


@pytest.mark.parametrize("options, cause", [
    ("--depth 2", "need --graph"), ("--graph a --threshold 100", "needs a unit"),
    ("--function schedule:traceoff", "neither a glob"), ("--graph ,", "no function"),
    ("--graph a,*:mod:b", "cannot combine")])
def test_wrong_tracer_options_are_refused_before_any_target_is_reached(tracewire, options, cause):
    assert cause in tracewire("record", "-t", "exec:false", *options.split(), status=2).stderr
