// The report's data, as data.js hands it to the other modules. Times are nanoseconds.

/** The C side writes a truth as 0 or 1. */
export type Flag = number | boolean;
export type Range = [from: number, to: number];

export interface Task { comm: string; tid: number }
/** A task, or something with a name of its own, such as an interrupt. */
export type Activity = Task & { name?: string };

export interface Label {
  name: string;
  /** If `name` is shortened. */
  wholeName?: string;
  module: string;
  kind: string;
  inlined?: Flag;
  kernel?: Flag;
  /** The index of the same function's label where it is not inlined. */
  plain: number;
  /** Set by the flame graph: whether the search finds it, and its colour. */
  match?: boolean;
  shade?: number;
}

/** Every stack. Node 0 is the root, and a parent comes before its children. */
export interface Tree {
  count: number;
  parent: Int32Array;
  label: Int32Array;
  firstChild: Int32Array;
  nextSibling: Int32Array;
}

export interface Samples {
  count: number;
  time: Float64Array;
  stream: Int32Array;
  weight: Float64Array;
  node: Int32Array;
}

/** What samples are weighed by: an event, wall-clock time or memory. */
export interface Measure { target: number; name: string; description: string; isTime: Flag; isBytes: Flag }
/** One thread's samples of one measure. With `isSpan`, each lasts as long as it weighs. */
export interface Stream extends Task { measure: number; isSpan: Flag }
/** An event's amounts, in buckets of `width`. */
export interface Series { target: number; name: string; width: number; isTime: Flag; values: number[] }

export interface LaneHeader { cpu: number; count: number; additions: number; step: number }
/** What one CPU ran, as slices. A merged slice stands for several short runs. */
export interface Lane extends LaneHeader {
  from: Float64Array;
  to: Float64Array;
  who: Int32Array;
  share: Float32Array;
  merged: Uint8Array;
  busy: number;
}
export interface Offline { cpu: number; from: number; to: number }

// The rows of `tracewire sched --format jsonl`. Their times are on the recording's clock.
export type Share = Activity & { duration: number };
export type Latencies = Partial<Record<`latency_${'p50' | 'p90' | 'p99' | 'max'}`, number>>;
export type SummaryRow = Latencies & { type: 'summary'; wakeups: number };
export type TaskRow = Task & Latencies & { type: 'task' } &
  Record<'run' | 'runnable' | 'sleep' | 'switches' | 'wakeups', number>;
export type WakeupRow = Task & { type: 'wakeup'; waker: Activity; instead: Share[] } &
  Record<'time' | 'latency' | 'cpu', number>;
export type GuestRow = Task & { type: 'vcpu' | 'guest_task'; preempted_by: Share[] } &
  Record<'cpu' | 'duration' | 'running' | 'in_exits' | 'preempted', number>;

export interface Target<L = Lane> {
  name: string;
  arch: string;
  kernel: string;
  online: Flag[];
  offline: Offline[];
  lanes: L[];
  sched: (SummaryRow | TaskRow | WakeupRow | GuestRow)[];
}

interface Facts {
  input: string;
  readError: string;
  /** The report's start on the recording's clock. Other times count from it. */
  origin: number;
  duration: number;
  events: number;
  sampleCount: number;
  measures: Measure[];
  series: Series[];
  losses: { count: number; text: string }[];
  lossMarks: { target: number; cpu: number; time: number }[];
  missingImages: { target: number; path: string; buildId: string; problem: string }[];
}

/** The JSON at the start of the payload. */
export interface Header extends Facts {
  labels: [name: string, module: string, kind: number, inlined: Flag, kernel: Flag, plain: number,
    wholeName?: string][];
  streams: [comm: string, tid: number, measure: number, isSpan: Flag][];
  occupants: [comm: string, tid: number][];
  targets: Target<LaneHeader>[];
}

export interface Report extends Facts {
  labels: Label[];
  streams: Stream[];
  occupants: Task[];
  targets: Target[];
  tree: Tree;
  samples: Samples;
  /** A name, with its target's before it if there are several. */
  onTarget(target: number, name: string): string;
}

/** A table's column: of numbers if it has a format, else of text. */
export type Column<Row> =
  { title: string; value(row: Row): string; format?: undefined } |
  { title: string; value(row: Row): number | undefined; format(value: number): string; bar?: boolean };

/** A box of the flame graph. An inverted one has `stacks` in place of a node. */
export interface Frame {
  label: Label;
  weight: number;
  node: number;
  /** The stacks that pass through it, each as the node it has been followed up to and its weight. */
  stacks?: { nodes: number[]; weights: number[] };
  parent?: Frame;
  children?: Frame[];
}

interface Placed { target: number; title: string; top: number; height: number }
interface Cpus extends Placed { first: number; last: number }
export interface LaneRow extends Cpus { kind: 'lane'; lane: Lane; timed: boolean; offline: Offline[] }
export interface QuietRow extends Cpus { kind: 'quiet'; states: Set<string>; hidesLane: boolean }
/** `rates` are those last drawn: one for each `step` from `start`. */
export interface SeriesRow extends Placed {
  kind: 'series';
  series: Series;
  rates: number[];
  start: number;
  step: number;
  peak: number;
}
export type TimelineRow = LaneRow | QuietRow | SeriesRow;
