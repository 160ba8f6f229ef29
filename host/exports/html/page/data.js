// Unpacks what payload.h describes. Times are nanoseconds from the start of the report.

const LABEL_KINDS = ['code', 'state', 'group', 'incomplete'];
const FULLY_BUSY = 32;

class NumberReader {
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  // Multiplies rather than shifts, since values pass 32 bits.
  next() {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.at++];
      value += (byte & 127) * scale;
      if (!(byte & 128)) return value;
    }
  }

  nextSigned() {
    const value = this.next();
    return value % 2 ? -(value + 1) / 2 : value / 2;
  }

  fill(array, from = 0) {
    for (let i = from; i < array.length; i++) array[i] = this.next();
    return array;
  }
}

async function unpack(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream('gzip'));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

// Node 0 is the root, and a parent comes before its children.
function readTree(reader) {
  const count = reader.next();
  const parent = new Int32Array(count);
  for (let node = 1; node < count; node++) parent[node] = node - reader.next();
  const label = reader.fill(new Int32Array(count), 1);
  const firstChild = new Int32Array(count);
  const nextSibling = new Int32Array(count);
  for (let node = 1; node < count; node++) {
    nextSibling[node] = firstChild[parent[node]];
    firstChild[parent[node]] = node;
  }
  return { count, parent, label, firstChild, nextSibling };
}

function readSamples(reader) {
  const count = reader.next();
  const time = new Float64Array(count);
  for (let i = 0, now = reader.nextSigned(); i < count; i++) {
    time[i] = now += reader.nextSigned() * 1000;
  }
  const stream = reader.fill(new Int32Array(count));
  const weight = reader.fill(new Float64Array(count));
  const node = new Int32Array(count);
  for (let i = 0, newest = 0; i < count; i++) {
    const value = reader.nextSigned();
    node[i] = value < 0 ? (newest -= value) : value;
  }
  return { count, time, stream, weight, node };
}

function readSlices(reader, lane) {
  lane.from = new Float64Array(lane.count);
  lane.to = new Float64Array(lane.count);
  lane.who = new Int32Array(lane.count);
  lane.share = new Float32Array(lane.count);
  lane.merged = new Uint8Array(lane.count);
  lane.busy = 0;
  for (let i = 0, now = 0; i < lane.count; i++) {
    lane.from[i] = now += reader.next() * lane.step;
    lane.to[i] = now += reader.next() * lane.step;
    lane.who[i] = reader.next();
    const level = reader.next();
    lane.merged[i] = level > 0;
    lane.share[i] = level ? (level - 1) / FULLY_BUSY : 1;
    lane.busy += (lane.to[i] - lane.from[i]) * lane.share[i];
  }
}

async function loadReport(base64) {
  const reader = new NumberReader(await unpack(base64));
  const size = reader.next();
  const json = reader.bytes.subarray(reader.at, reader.at += size);
  const report = JSON.parse(new TextDecoder().decode(json));

  report.labels = report.labels.map(([name, module, kind, inlined, kernel, plain]) =>
    ({ name, module, kind: LABEL_KINDS[kind], inlined, kernel, plain }));
  report.streams = report.streams.map(([comm, tid, measure, isSpan]) =>
    ({ comm, tid, measure, isSpan }));
  report.occupants = report.occupants.map(([comm, tid]) => ({ comm, tid }));
  report.tree = readTree(reader);
  report.samples = readSamples(reader);
  for (const target of report.targets) {
    for (const lane of target.lanes) readSlices(reader, lane);
  }
  report.onTarget = (index, name) =>
    (report.targets.length > 1 ? `${report.targets[index].name}: ${name}` : name);
  return report;
}

