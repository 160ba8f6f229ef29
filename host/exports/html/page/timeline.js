// A row for each CPU and each counter, on one zoomable axis of time.

import { formatAmount, formatDuration, formatTime, taskName } from './format.js';
import { ROW_GAP, huesByCommand, layOutRows } from './rows.js';
import { byId, control, showTooltip } from './widgets.js';
/** @import { Lane, LaneRow, Range, Report, SeriesRow, TimelineRow } from './types.js' */

const GUTTER = 150;
const SERIES_PIXELS = 4;
const MIN_SPAN = 1000;

/** @param {Lane} lane @param {number} time */
function firstSliceAfter(lane, time) {
  let low = 0;
  for (let high = lane.count; low < high;) {
    const middle = (low + high) >> 1;
    if (lane.to[middle] < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

export class Timeline {
  canvas = control('timeline', HTMLCanvasElement);
  context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext('2d'));
  style = getComputedStyle(this.canvas);
  /** @type {TimelineRow[]} */
  rows = [];
  /** @type {Range | null} */
  selection = null;
  /** @type {number | undefined} */
  dragStart;
  /** @type {string[]} */
  taskColours = [];
  // The time that is shown, and the pixels that show it.
  from = 0;
  span = 0;
  width = 0;
  height = 0;

  /** @param {Report} report @param {(range: Range | null) => void} onSelect */
  constructor(report, onSelect) {
    this.report = report;
    this.onSelect = onSelect;
    this.duration = Math.max(report.duration, MIN_SPAN);
    this.hues = huesByCommand(report);
    this.listen();
    this.layOut();
    byId('all-cpus-label').hidden = !this.rows.some((row) => row.kind === 'quiet' && row.hidesLane);
    this.show(0, this.duration);
  }

  listen() {
    const { canvas } = this;
    /** @type {Record<string, () => void>} */
    const keys = {
      w: () => this.zoom(0.5), s: () => this.zoom(2), a: () => this.pan(-0.2), d: () => this.pan(0.2),
      Escape: () => this.select(null),
    };
    byId('zoom-in').onclick = keys.w;
    byId('zoom-out').onclick = keys.s;
    byId('zoom-selection').onclick = () => this.selection && this.show(...this.selection);
    byId('timeline-reset').onclick = () => { this.select(null); this.show(0, this.duration); };
    byId('all-cpus').onchange = () => { this.layOut(); this.draw(); };
    addEventListener('resize', () => this.draw());
    canvas.onkeydown = (event) => event.ctrlKey || event.metaKey || keys[event.key]?.();
    canvas.addEventListener('wheel', (event) => this.wheel(event), { passive: false });
    canvas.onpointerleave = (event) => showTooltip(event, null);
    canvas.onpointerdown = (event) => {
      this.dragStart = event.offsetX;
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      const dragging = this.dragStart !== undefined;
      showTooltip(event, dragging ? null : this.describe(event.offsetX, event.offsetY));
      if (!dragging) return;
      this.selection = this.dragged(event);
      this.draw();
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      if (this.dragStart !== undefined) this.select(this.dragged(event));
      this.dragStart = undefined;
    };
  }

  /** @param {WheelEvent} event */
  wheel(event) {
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (event.ctrlKey || event.metaKey) {
      this.zoom(Math.exp(event.deltaY / 300), this.timeAt(event.offsetX));
    } else if (sideways) {
      this.pan((event.deltaX || event.deltaY) / this.width);
    } else {
      return;
    }
    event.preventDefault();
  }

  /** @param {PointerEvent} event @returns {Range | null} */
  dragged({ offsetX }) {
    const start = this.dragStart ?? offsetX;
    const [from, to] = [start, offsetX].sort((a, b) => a - b).map((x) => this.timeAt(x));
    return Math.abs(offsetX - start) > 3 && to > from ? [from, to] : null;
  }

  layOut() {
    const { rows, height } = layOutRows(this.report, control('all-cpus', HTMLInputElement).checked);
    this.rows = rows;
    this.height = height;
    this.canvas.style.height = `${height}px`;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.from + Math.min(Math.max((x - GUTTER) / this.width, 0), 1) * this.span;
  }

  /** @param {number} time */
  xOf(time) {
    return Math.min(Math.max((time - this.from) / this.span, 0), 1) * this.width;
  }

  /** @param {number} from @param {number} to */
  show(from, to) {
    this.span = Math.min(Math.max(to - from, MIN_SPAN), this.duration);
    this.from = Math.min(Math.max(from, 0), this.duration - this.span);
    this.draw();
  }

  /** @param {number} factor */
  zoom(factor, around = this.from + this.span / 2) {
    const from = around - (around - this.from) * factor;
    this.show(from, from + this.span * factor);
  }

  /** @param {number} share */
  pan(share) {
    this.show(this.from + share * this.span, this.from + (1 + share) * this.span);
  }

  /** @param {Range | null} range */
  select(range) {
    this.selection = range;
    this.draw();
    this.onSelect(range);
  }

  /**
   * Takes a time on the recording's clock.
   * @param {number} time
   * @param {number} length
   */
  reveal(time, length) {
    const from = time - this.report.origin;
    this.select([from, from + length]);
    this.show(from - length, from + 2 * length);
    byId('timeline-section').scrollIntoView();
  }

  /** @param {string} name */
  colour(name) {
    return this.style.getPropertyValue(`--${name}`);
  }

  draw() {
    const { canvas, context, style } = this;
    this.taskColours = [];
    this.width = Math.max(canvas.clientWidth - GUTTER, 1);
    // Browsers refuse a canvas much taller than this.
    const scale = Math.min(devicePixelRatio, 32000 / this.height);
    canvas.width = canvas.clientWidth * scale;
    canvas.height = this.height * scale;
    context.scale(scale, scale);
    context.translate(GUTTER, 0);
    context.font = `11.5px ${style.fontFamily}`;
    context.textBaseline = 'middle';
    this.drawAxis();
    for (const row of this.rows) this.drawRow(row);
    this.drawLosses();
    this.drawSelection();
  }

  /**
   * @param {string} text
   * @param {number} x
   * @param {number} y
   * @param {number} room
   * @param {string} colour
   */
  drawText(text, x, y, room, colour) {
    const { context } = this;
    let length = text.length;
    const cut = () => (length < text.length ? `${text.slice(0, length)}…` : text);
    while (length && context.measureText(cut()).width > room) length--;
    context.fillStyle = this.colour(colour);
    if (length) context.fillText(cut(), x, y);
  }

  drawAxis() {
    const rough = this.span / this.width * 120;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
    const decimals = Math.min(Math.max(9 - Math.floor(Math.log10(step)), 0), 9);
    for (let tick = Math.ceil(this.from / step); tick * step < this.from + this.span; tick++) {
      const x = Math.round(this.xOf(tick * step));
      this.context.fillStyle = this.colour('line');
      this.context.fillRect(x, 3, 1, this.height - ROW_GAP - 3);
      if (x < this.width - 70) {
        this.drawText(`${(tick * step / 1e9).toFixed(decimals)} s`, x + 5, 10, 110, 'muted');
      }
    }
  }

  /** @param {TimelineRow} row */
  drawRow(row) {
    const middle = row.top + row.height / 2 + 1;
    if (row.kind === 'series') {
      this.drawSeries(row);
      this.drawText(row.title, -GUTTER, middle - 7, GUTTER - 8, 'text');
      this.drawText(`peak ${this.formatRate(row, row.peak)}`, -GUTTER, middle + 7, GUTTER - 8, 'muted');
    } else if (row.kind === 'quiet') {
      this.drawText(row.title, -GUTTER, middle, GUTTER - 8, 'muted');
      this.drawText([...row.states].join(' or '), 6, middle, this.width, 'muted');
    } else {
      this.context.fillStyle = this.colour('lane');
      this.context.fillRect(0, row.top, this.width, row.height);
      this.drawText(row.title, -GUTTER, middle, GUTTER - 8, 'text');
      this.drawOffline(row);
      this.drawLane(row);
    }
  }

  /**
   * A lane has a gap where its CPU was offline.
   * @param {LaneRow} row
   */
  drawOffline({ offline, top, height }) {
    for (const { from, to } of offline) {
      const left = this.xOf(from);
      const width = this.xOf(to) - left;
      this.context.clearRect(left, top, width, height);
      this.drawText('offline', left + 6, top + height / 2 + 1, width - 8, 'muted');
    }
  }

  /** @param {number} who */
  taskColour(who) {
    const { comm, tid } = this.report.occupants[who];
    this.taskColours[who] ??= tid < 0 ? this.colour('interrupt')
      : `hsl(${(this.hues.get(comm) ?? 0) + tid % 4 * 5} ${this.colour('task-tone')})`;
    return this.taskColours[who];
  }

  /**
   * Runs wide enough to see are drawn whole. The rest add up to a bar of load in each pixel.
   * @param {LaneRow} row
   */
  drawLane({ lane, timed, top, height }) {
    const { context } = this;
    const load = new Float32Array(Math.ceil(this.width) + 1);
    const largest = load.slice();
    const who = new Int32Array(load.length).fill(-1);
    const end = this.from + this.span;
    for (let i = firstSliceAfter(lane, this.from); i < lane.count && lane.from[i] <= end; i++) {
      const left = this.xOf(lane.from[i]);
      const right = this.xOf(lane.to[i]);
      if (right - left >= 4 && !lane.merged[i]) {
        context.fillStyle = this.taskColour(lane.who[i]);
        context.fillRect(left, top, right - left - 0.5, height);
        if (right - left < 36) continue;
        this.drawText(taskName(this.report.occupants[lane.who[i]]), left + 4, top + height / 2 + 1,
          right - left - 8, 'text');
        continue;
      }
      for (let x = Math.floor(left); x === Math.floor(left) || x < right; x++) {
        const part = (Math.min(right, x + 1) - Math.max(left, x)) * lane.share[i];
        load[x] += part;
        if (part >= largest[x]) [largest[x], who[x]] = [part, lane.who[i]];
      }
    }
    who.forEach((occupant, x) => {
      if (occupant < 0) return;
      const bar = timed ? Math.max(Math.min(load[x], 1) * height, 2) : height;
      context.fillStyle = this.taskColour(occupant);
      context.fillRect(x, top + height - bar, 1, bar);
    });
  }

  /**
   * Takes an amount for each nanosecond.
   * @param {SeriesRow} row
   * @param {number} rate
   */
  formatRate({ series }, rate) {
    return series.isTime ? `${rate.toFixed(2)} CPUs` : `${formatAmount(rate * 1e9)}/s`;
  }

  /** @param {SeriesRow} row */
  drawSeries(row) {
    const { context } = this;
    const { values, width } = row.series;
    const group = Math.ceil(this.span / this.width * SERIES_PIXELS / width);
    const first = Math.floor(this.from / width / group);
    const bottom = row.top + row.height;
    row.step = group * width;
    row.start = first * row.step;
    row.rates = [];
    for (let at = first * group; at * width < this.from + this.span; at += group) {
      const amount = values.slice(at, at + group).reduce((sum, value) => sum + value, 0);
      const covered = Math.min(row.step, Math.max(this.duration - at * width, row.step / 2));
      row.rates.push(amount / covered);
    }
    row.peak = Math.max(...row.rates);
    context.beginPath();
    row.rates.forEach((rate, index) => {
      const y = bottom - (rate && rate / row.peak) * (row.height - 4);
      context.lineTo(this.xOf(row.start + index * row.step), y);
      context.lineTo(this.xOf(row.start + (index + 1) * row.step), y);
    });
    context.strokeStyle = context.fillStyle = this.colour('accent');
    context.stroke();
    context.lineTo(this.width, bottom);
    context.lineTo(0, bottom);
    context.globalAlpha = 0.16;
    context.fill();
    context.globalAlpha = 1;
  }

  drawLosses() {
    this.context.fillStyle = this.colour('danger');
    for (const { target, cpu, time } of this.report.lossMarks) {
      const at = Math.min(time, this.duration);
      if (at < this.from || at > this.from + this.span) continue;
      for (const row of this.rows) {
        if (row.kind === 'series' || row.target !== target) continue;
        if (cpu >= 0 && (cpu < row.first || cpu > row.last)) continue;
        this.context.fillRect(Math.min(this.xOf(at), this.width - 3), row.top - 2, 3, 7);
      }
    }
  }

  drawSelection() {
    const { context, selection, report } = this;
    control('zoom-selection', HTMLButtonElement).disabled = !selection;
    byId('range').textContent = selection
      ? `${formatDuration(selection[1] - selection[0])} selected: --time ` +
        selection.map((time) => formatTime(report.origin + time)).join(',')
      : `${formatDuration(this.span)} shown. Drag to select, Ctrl+wheel to zoom, Shift+wheel to pan.`;
    if (!selection) return;
    const [left, right] = selection.map((time) => this.xOf(time));
    context.fillStyle = this.colour('accent');
    context.fillRect(left, 0, 1, this.height);
    context.fillRect(right - 1, 0, 1, this.height);
    context.globalAlpha = 0.14;
    context.fillRect(left, 0, right - left, this.height);
    context.globalAlpha = 1;
  }

  /** @param {number} x @param {number} y */
  describe(x, y) {
    const row = this.rows.find(({ top, height }) => y >= top && y < top + height);
    if (!row || row.kind === 'quiet' || x < GUTTER) return null;
    const time = this.timeAt(x);
    const when = `${row.title} at ${formatTime(this.report.origin + time)}`;
    if (row.kind === 'series') {
      const rate = row.rates[Math.floor((time - row.start) / row.step)] ?? 0;
      return [this.formatRate(row, rate), when];
    }
    const gap = row.offline.find(({ from, to }) => from <= time && time < to);
    if (gap) return ['offline', formatDuration(gap.to - gap.from), when];
    const { lane } = row;
    const pixel = this.span / this.width;
    const i = firstSliceAfter(lane, time - pixel / 2);
    if (i === lane.count || lane.from[i] > time + pixel) return null;
    const name = taskName(this.report.occupants[lane.who[i]]);
    const length = lane.to[i] - lane.from[i];
    const who = lane.merged[i] ? `${name}, among other runs` : name;
    return [who, length ? formatDuration(length) : '', when];
  }
}
