// The flame graph and the table of functions, for the chosen event, thread and time.

import { formatAmount, formatBytes, formatDuration, formatPercent, shadeOf, taskName } from './format.js';
import { byId, control, element, showTooltip, sortableTable } from './widgets.js';
/** @import { Column, Frame, Label, Range, Report } from './types.js' */

const FRAME_HEIGHT = 20;
const MIN_FRAME_PIXELS = 2;
const MIN_TEXT_PIXELS = 24;
const MAX_THREADS_LISTED = 1000;
/** @type {Label} */
const ROOT_LABEL = { name: 'all', module: '', kind: 'group', plain: 0 };

export class Flame {
  view = byId('flame');
  measureMenu = control('measure', HTMLSelectElement);
  threadMenu = control('thread', HTMLSelectElement);
  invertBox = control('invert', HTMLInputElement);
  searchBox = control('search', HTMLInputElement);
  resetButton = control('flame-reset', HTMLButtonElement);
  /** @type {Range | null} */
  range = null;
  /** @type {Label[]} */
  zoomPath = [];
  /** @type {Frame} */
  root = { label: ROOT_LABEL, weight: 0, node: 0 };
  /** @type {WeakMap<EventTarget, Frame>} */
  framesByBox = new WeakMap();
  // Each node's weight, without and with its callees.
  self = new Float64Array();
  total = new Float64Array();
  pixels = 0;

  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    this.measure = report.measures[0];
    this.measureMenu.append(...report.measures.map((measure, index) =>
      new Option(report.onTarget(measure.target, measure.name), String(index))));
    this.measureMenu.onchange = () => this.chooseMeasure();
    this.threadMenu.onchange = () => this.weigh();
    this.invertBox.onchange = () => { this.zoomPath = []; this.plant(); };
    this.searchBox.oninput = () => this.search();
    this.resetButton.onclick = () => this.zoom(this.root);
    this.view.onclick = (event) => {
      const frame = this.frameAt(event);
      if (frame) this.zoom(frame);
    };
    this.view.onmousemove = (event) => showTooltip(event, this.describe(this.frameAt(event)));
    this.view.onmouseleave = (event) => showTooltip(event, null);
    addEventListener('resize', () => this.draw());
    this.chooseMeasure();
  }

  /** @param {Event} event */
  frameAt({ target }) {
    return target && this.framesByBox.get(target);
  }

  /** @param {number} weight */
  format(weight) {
    if (this.measure.isBytes) return formatBytes(weight);
    return this.measure.isTime ? formatDuration(weight) : formatAmount(weight);
  }

  chooseMeasure() {
    const { samples, streams, measures } = this.report;
    const weights = new Float64Array(streams.length);
    /** @type {Map<string, number>} */
    const threads = new Map();
    this.measure = measures[this.measureMenu.selectedIndex];
    for (let i = 0; i < samples.count; i++) weights[samples.stream[i]] += samples.weight[i];
    streams.forEach((stream, index) => {
      if (measures[stream.measure] !== this.measure) return;
      threads.set(taskName(stream), (threads.get(taskName(stream)) ?? 0) + weights[index]);
    });
    this.threadMenu.replaceChildren(new Option('All threads', ''));
    const busiest = [...threads].sort((a, b) => b[1] - a[1]).slice(0, MAX_THREADS_LISTED);
    for (const [name, weight] of busiest) {
      this.threadMenu.append(new Option(`${name} (${this.format(weight)})`, name));
    }
    byId('description').textContent = this.measure.description;
    this.weigh();
  }

  /** @param {Range | null} range */
  setRange(range) {
    this.range = range;
    this.weigh();
  }

  // A sample that lasts, such as a sleep, counts with the part of it that is in the range.
  weigh() {
    const { samples, streams, measures, tree } = this.report;
    const thread = this.threadMenu.value;
    const wanted = streams.map((stream) =>
      measures[stream.measure] === this.measure && (!thread || taskName(stream) === thread));
    const [from, to] = this.range ?? [-Infinity, Infinity];
    const self = this.self = new Float64Array(tree.count);
    for (let i = 0; i < samples.count; i++) {
      if (!wanted[samples.stream[i]]) continue;
      const time = samples.time[i];
      if (streams[samples.stream[i]].isSpan) {
        const end = Math.min(time + samples.weight[i], to);
        self[samples.node[i]] += Math.max(end - Math.max(time, from), 0);
      } else if (time >= from && time <= to) {
        self[samples.node[i]] += samples.weight[i];
      }
    }
    const total = this.total = self.slice();
    for (let node = tree.count - 1; node > 0; node--) total[tree.parent[node]] += total[node];
    byId('flame-total').textContent = `${this.format(total[0])}` +
      `${this.measure.isTime || this.measure.isBytes ? '' : ' events'}${this.range ? ' in the selection' : ''}`;
    this.listFunctions();
    this.plant();
  }

  // Makes the root. The other frames are made as they come into view.
  plant() {
    this.root = { label: ROOT_LABEL, weight: this.total[0], node: 0 };
    if (this.invertBox.checked) {
      this.root.stacks = { nodes: [], weights: [] };
      const { nodes, weights } = this.root.stacks;
      this.self.forEach((weight, node) => {
        if (!weight) return;
        nodes.push(node);
        weights.push(weight);
      });
    }
    this.search();
  }

  /** @param {Frame} parent @returns {Frame[]} */
  calleesOf(parent) {
    const { tree, labels } = this.report;
    const frames = [];
    for (let node = tree.firstChild[parent.node]; node; node = tree.nextSibling[node]) {
      const weight = this.total[node];
      if (weight) frames.push({ label: labels[tree.label[node]], weight, node, parent });
    }
    return frames;
  }

  /** @param {Frame} parent @param {Required<Frame>['stacks']} stacks @returns {Frame[]} */
  callersOf(parent, { nodes, weights }) {
    const { tree, labels } = this.report;
    /** @type {Map<Label, Frame & { stacks: {} }>} */
    const frames = new Map();
    nodes.forEach((node, index) => {
      if (!node) return;
      const label = labels[tree.label[node]];
      let frame = frames.get(label);
      if (!frame) {
        frame = { label, weight: 0, node: 0, stacks: { nodes: [], weights: [] }, parent };
        frames.set(label, frame);
      }
      frame.weight += weights[index];
      frame.stacks.nodes.push(tree.parent[node]);
      frame.stacks.weights.push(weights[index]);
    });
    return [...frames.values()];
  }

  /** @param {Frame} frame */
  childrenOf(frame) {
    frame.children ??= (frame.stacks ? this.callersOf(frame, frame.stacks) : this.calleesOf(frame))
      .sort((a, b) => b.weight - a.weight);
    return frame.children;
  }

  search() {
    const { tree, labels } = this.report;
    const wanted = this.searchBox.value.trim().toLowerCase();
    const covered = new Uint8Array(tree.count);
    let matched = 0;
    for (const label of labels) {
      label.match = wanted !== '' &&
        [label.name, label.wholeName].some((name) => name?.toLowerCase().includes(wanted));
    }
    for (let node = 1; wanted && node < tree.count; node++) {
      covered[node] = covered[tree.parent[node]] || Number(labels[tree.label[node]].match);
      if (covered[node]) matched += this.self[node];
    }
    byId('matched').textContent = wanted && `Matched: ${formatPercent(matched / this.total[0])}`;
    this.view.classList.toggle('searching', Boolean(wanted));
    this.draw();
  }

  /**
   * By labels, so that the zoom outlasts a change of thread or time.
   * @param {Frame} frame
   */
  zoom(frame) {
    this.zoomPath = [];
    for (; frame.parent; frame = frame.parent) this.zoomPath.unshift(frame.label);
    this.draw();
  }

  /** @param {Frame} frame @param {number} depth @param {number} left @param {number} width */
  frameElement(frame, depth, left, width) {
    const { label } = frame;
    const box = element('div', { className: 'frame' });
    this.framesByBox.set(box, frame);
    box.classList.add(label.kernel ? 'kernel' : label.kind);
    box.classList.toggle('inlined', Boolean(label.inlined));
    box.classList.toggle('match', Boolean(label.match));
    box.style.cssText = `top:${depth * FRAME_HEIGHT}px;left:${100 * left}%;width:${100 * width}%;` +
      `--shade:${label.shade ??= shadeOf(label.name)}`;
    if (width * this.pixels >= MIN_TEXT_PIXELS) box.textContent = label.name;
    return box;
  }

  draw() {
    const boxes = document.createDocumentFragment();
    let focus = this.root;
    let depth = 0;
    this.pixels = this.view.clientWidth;
    for (const label of this.zoomPath) {
      const child = this.childrenOf(focus).find((frame) => frame.label === label);
      if (!child) break;
      boxes.appendChild(this.frameElement(focus, depth++, 0, 1)).classList.add('ancestor');
      focus = child;
    }
    this.resetButton.disabled = !this.zoomPath.length;
    let rows = 0;
    /** @type {[frame: Frame, row: number, left: number][]} */
    const pending = focus.weight ? [[focus, depth, 0]] : [];
    for (let next; (next = pending.pop());) {
      let [frame, row, left] = next;
      boxes.append(this.frameElement(frame, row, left, frame.weight / focus.weight));
      rows = Math.max(rows, row + 1);
      for (const child of this.childrenOf(frame)) {
        if (child.weight / focus.weight * this.pixels < MIN_FRAME_PIXELS) break;
        pending.push([child, row + 1, left]);
        left += child.weight / focus.weight;
      }
    }
    if (!rows) boxes.append(element('p', { className: 'note' }, 'No samples in this selection.'));
    this.view.replaceChildren(boxes);
    this.view.style.height = `${rows * FRAME_HEIGHT}px`;
  }

  /** @param {Frame | null | undefined} frame */
  describe(frame) {
    if (!frame) return null;
    const { label, weight } = frame;
    const self = frame.stacks ? 0 : this.self[frame.node];
    return [
      (label.wholeName ?? label.name) + (label.inlined ? ' (inlined)' : ''),
      label.module,
      `${formatPercent(weight / this.total[0])}, ${this.format(weight)}` +
        (self ? `; self ${this.format(self)}` : ''),
    ];
  }

  // Walks the tree depth first, so that a recursive function counts once in its total.
  functionRows() {
    const { tree, labels } = this.report;
    const rows = labels.map((label) => ({ label, self: 0, total: 0, onPath: 0 }));
    const pending = [0];
    for (let node; (node = pending.pop()) !== undefined;) {
      const row = node ? rows[labels[tree.label[Math.abs(node)]].plain] : null;
      if (row && node < 0) {
        row.onPath--;
        continue;
      }
      if (row) {
        row.self += this.self[node];
        if (!row.onPath++) row.total += this.total[node];
        pending.push(-node);
      }
      for (let child = tree.firstChild[node]; child; child = tree.nextSibling[child]) {
        if (this.total[child]) pending.push(child);
      }
    }
    return rows.filter(({ label, total }) => total && ['code', 'state'].includes(label.kind));
  }

  listFunctions() {
    const whole = this.total[0];
    /** @type {Column<{ label: Label, self: number, total: number }>[]} */
    const columns = [
      { title: 'Self', value: (row) => row.self / whole, format: formatPercent, bar: true },
      { title: 'Total', value: (row) => row.total / whole, format: formatPercent, bar: true },
      { title: 'Function', value: (row) => row.label.name },
      { title: 'Module', value: (row) => row.label.module },
    ];
    byId('functions').replaceChildren(sortableTable(columns, this.functionRows(), 0, (row) => {
      this.searchBox.value = row.label.name;
      this.search();
      byId('flame-section').scrollIntoView({ block: 'nearest' });
    }));
  }
}
