"""Reads a Perfetto export with protoc, and checks what a viewer would rely on."""

import ast
import subprocess
from collections import defaultdict

from harness import ROOT

SCHEMA = "host/exports/perfetto/trace.proto"
PAYLOADS = "interned_data", "track_descriptor", "track_event", "ftrace_events", "perf_sample"


def decode(path):
    """The packets, as dictionaries from a field's name, or a kernel event's number, to a list."""
    with open(path, "rb") as file:
        text = subprocess.run(["protoc", "--decode=perfetto.Trace", SCHEMA],
                              cwd=ROOT, stdin=file, capture_output=True, text=True, check=True)
    assert not text.stderr
    open_messages = [defaultdict(list)]
    for line in map(str.strip, text.stdout.splitlines()):
        name, colon, value = line.partition(": ")
        if colon:
            open_messages[-1][name].append(value if value[0].isalpha() else ast.literal_eval(value))
        elif line == "}":
            open_messages.pop()
        else:
            open_messages.append(defaultdict(list))
            open_messages[-2][line.split()[0]].append(open_messages[-1])
    return open_messages[0]["packet"]


class Trace:
    """Resolves every number, so one that is used before it is defined raises KeyError."""

    def __init__(self, path):
        self.tracks, self.interned = {}, {}
        self.events, self.kernel_events, self.samples, self.lossy_cpus = [], [], [], []
        self.machines = set()
        for packet in decode(path):
            self.sequence = packet["trusted_packet_sequence_id"][0]
            self.machine = (packet["machine_id"] or [0])[0]
            self.machines.add(self.machine)
            for name in PAYLOADS:
                for message in packet[name]:
                    getattr(self, "take_" + name)(message, (packet["timestamp"] or [None])[0])

    def find(self, table, number):
        return self.interned[self.sequence, table, number]

    def text(self, table, number):
        return self.find(table, number)["str"][0]

    def stack(self, message):
        frames = [self.find("frames", frame) for number in message["callstack_iid"]
                  for frame in self.find("callstacks", number)["frame_ids"]]
        assert all(self.find("mappings", frame["mapping_id"][0]) for frame in frames)
        return [self.text("function_names", *frame["function_name_id"]) for frame in frames[::-1]]

    def take_interned_data(self, data, _):
        for table, entries in data.items():
            for entry in entries:
                self.interned[self.sequence, table, entry["iid"][0]] = entry

    def take_track_descriptor(self, track, _):
        self.tracks[track["uuid"][0]] = track

    def take_track_event(self, event, time):
        names = event["name"] + [self.text("event_names", number) for number in event["name_iid"]]
        arguments = {self.text("debug_annotation_names", *argument.pop("name_iid")):
                     next(iter(argument.values()))[0] for argument in event["debug_annotations"]}
        self.events.append(dict(time=time, type=event["type"][0], name=(names or [None])[0],
                                track=self.tracks[event["track_uuid"][0]], arguments=arguments,
                                value=event["counter_value"], stack=self.stack(event),
                                machine=self.machine))

    def take_ftrace_events(self, bundle, _):
        self.lossy_cpus += bundle["cpu"] if bundle["lost_events"] else []
        for event in bundle["event"]:
            time, _ = event.pop("timestamp")[0], event.pop("pid")
            (name, (fields,)), = event.items()
            self.kernel_events.append(dict(time=time, cpu=bundle["cpu"][0], name=name,
                                           fields=fields, machine=self.machine))

    def take_perf_sample(self, sample, time):
        self.samples.append(dict(time=time, tid=sample["tid"][0], stack=self.stack(sample)))

    def of_type(self, kind):
        return [event for event in self.events if event["type"] == kind]

    def slices(self):
        """(name, start, duration, depth), nested as a viewer nests them after sorting by time."""
        found, stacks = [], defaultdict(list)
        for event in sorted(self.events, key=lambda event: event["time"]):
            stack = stacks[event["track"]["uuid"][0]]
            if event["type"] == "SLICE_BEGIN":
                stack.append(event)
            elif event["type"] == "SLICE_END":
                begin = stack.pop()
                start = begin["time"]
                found.append((begin["name"], start, event["time"] - start, len(stack)))
        assert not any(stacks.values())
        return found
