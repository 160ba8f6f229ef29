// Unpacks what payload.h describes. Times are nanoseconds from the start of the report.

/** @import { Header, Lane, LaneHeader, Report, Samples, Tree } from './types.js' */

const LABEL_KINDS = ['code', 'state', 'group', 'incomplete'];
const FULLY_BUSY = 32;

class NumberReader {
  /** @param {Uint8Array} bytes */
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

  /** @template {Int32Array | Float64Array} T @param {T} array */
  fill(array, from = 0) {
    for (let i = from; i < array.length; i++) array[i] = this.next();
    return array;
  }
}

/** @param {string} base64 */
async function unpack(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream('gzip'));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @param {NumberReader} reader @returns {Tree} */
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

/** @param {NumberReader} reader @returns {Samples} */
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

/** @param {NumberReader} reader @param {LaneHeader} header @returns {Lane} */
function readSlices(reader, header) {
  const { count } = header;
  const lane = {
    ...header,
    from: new Float64Array(count),
    to: new Float64Array(count),
    who: new Int32Array(count),
    share: new Float32Array(count),
    merged: new Uint8Array(count),
    busy: 0,
  };
  for (let i = 0, now = 0; i < lane.count; i++) {
    lane.from[i] = now += reader.next() * lane.step;
    lane.to[i] = now += reader.next() * lane.step;
    lane.who[i] = reader.next();
    const level = reader.next();
    lane.merged[i] = Number(level > 0);
    lane.share[i] = level ? (level - 1) / FULLY_BUSY : 1;
    lane.busy += (lane.to[i] - lane.from[i]) * lane.share[i];
  }
  return lane;
}

/** @param {string} base64 @returns {Promise<Report>} */
export async function loadReport(base64) {
  const reader = new NumberReader(await unpack(base64));
  const size = reader.next();
  const json = reader.bytes.subarray(reader.at, reader.at += size);
  /** @type {Header} */
  const header = JSON.parse(new TextDecoder().decode(json));
  const tree = readTree(reader);
  const samples = readSamples(reader);
  const targets = header.targets.map((target) =>
    ({ ...target, lanes: target.lanes.map((lane) => readSlices(reader, lane)) }));

  return {
    ...header,
    tree,
    samples,
    targets,
    labels: header.labels.map(([name, module, kind, inlined, kernel, plain, wholeName]) =>
      ({ name, wholeName, module, kind: LABEL_KINDS[kind], inlined, kernel, plain })),
    streams: header.streams.map(([comm, tid, measure, isSpan]) => ({ comm, tid, measure, isSpan })),
    occupants: header.occupants.map(([comm, tid]) => ({ comm, tid })),
    onTarget: (index, name) => (targets.length > 1 ? `${targets[index].name}: ${name}` : name),
  };
}
