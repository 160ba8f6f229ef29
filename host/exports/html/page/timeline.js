// A row for each CPU and each counter, on one zoomable axis of time.

const GUTTER = 150;
const AXIS_HEIGHT = 22;
const ROW_HEIGHTS = { lane: 26, quiet: 18, series: 38 };
const ROW_GAP = 3;
const SERIES_PIXELS = 4;
const MIN_SPAN = 1000;
const QUIET_SHARE = 0.02;
const FEW_CPUS = 8;
const FIRST_HUE = 250;
const GOLDEN_ANGLE = 137.5;

function firstSliceAfter(lane, time) {
  let low = 0;
  for (let high = lane.count; low < high;) {
    const middle = (low + high) >> 1;
    if (lane.to[middle] < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

// Neighbouring CPUs that did little or nothing share one thin row.
function cpuRows(report, index, showQuiet) {
  const target = report.targets[index];
  const lanes = new Map(target.lanes.map((lane) => [lane.cpu, lane]));
  const timed = target.lanes.some((lane) => lane.busy);
  const load = (lane) => (timed ? lane.busy : lane.additions);
  const floor = showQuiet || lanes.size <= FEW_CPUS ? 0
    : QUIET_SHARE * Math.max(...target.lanes.map(load));
  const rows = [];
  for (let cpu = lanes.has(-1) ? -1 : 0; cpu < target.online.length; cpu++) {
    const lane = lanes.get(cpu);
    const offline = target.offline.filter((span) => span.cpu === cpu);
    const last = rows.at(-1);
    if (lane && load(lane) >= floor) {
      rows.push({ kind: 'lane', lane, timed, offline, first: cpu, last: cpu });
    } else if (lanes.has(-1)) {
      continue;
    } else if (last?.kind === 'quiet') {
      last.last = cpu;
    } else {
      rows.push({ kind: 'quiet', first: cpu, last: cpu, states: new Set() });
    }
    rows.at(-1).states?.add(lane || target.online[cpu] ? 'idle' : 'offline');
    if (offline.length) rows.at(-1).states?.add('offline');
    rows.at(-1).hidesLane ||= lane && load(lane) < floor;
  }
  for (const row of rows) {
    const cpus = row.last > row.first ? `CPUs ${row.first}–${row.last}` : `CPU ${row.first}`;
    row.target = index;
    row.title = report.onTarget(index, row.first < 0 ? 'Any CPU' : cpus);
  }
  return rows;
}

// The busiest commands get the most distant hues.
function huesByCommand({ targets, occupants }) {
  const busy = new Map(occupants.map(({ comm }) => [comm, 0]));
  for (const lane of targets.flatMap((target) => target.lanes)) {
    for (let i = 0; i < lane.count; i++) {
      const { comm, tid } = occupants[lane.who[i]];
      if (tid >= 0) busy.set(comm, busy.get(comm) + 1 + lane.to[i] - lane.from[i]);
    }
  }
  return new Map([...busy].sort((a, b) => b[1] - a[1])
    .map(([comm], rank) => [comm, FIRST_HUE + rank * GOLDEN_ANGLE]));
}

class Timeline {
  constructor(report, onSelect) {
    this.report = report;
    this.onSelect = onSelect;
    this.canvas = byId('timeline');
    this.context = this.canvas.getContext('2d');
    this.duration = Math.max(report.duration, MIN_SPAN);
    this.selection = null;
    this.hues = huesByCommand(report);
    this.listen();
    this.layOut();
    byId('all-cpus-label').hidden = !this.rows.some((row) => row.hidesLane);
    this.show(0, this.duration);
  }

  listen() {
    const { canvas } = this;
    const keys = {
      w: () => this.zoom(0.5), s: () => this.zoom(2), a: () => this.pan(-0.2), d: () => this.pan(0.2),
      Escape: () => this.select(null),
    };
    byId('zoom-in').onclick = keys.w;
    byId('zoom-out').onclick = keys.s;
    byId('zoom-selection').onclick = () => this.show(...this.selection);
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

  dragged({ offsetX }) {
    const ends = [this.dragStart, offsetX].sort((a, b) => a - b).map((x) => this.timeAt(x));
    return Math.abs(offsetX - this.dragStart) > 3 && ends[1] > ends[0] ? ends : null;
  }

  layOut() {
    const { report } = this;
    this.rows = report.targets.flatMap((_, index) => [
      ...cpuRows(report, index, byId('all-cpus').checked),
      ...report.series.filter((series) => series.target === index).map((series) => ({
        kind: 'series',
        series,
        title: report.onTarget(index, series.name.replace(/^\w+:(?=\w{4})/, '')),
      })),
    ]);
    this.height = AXIS_HEIGHT;
    for (const row of this.rows) {
      row.top = this.height;
      row.height = ROW_HEIGHTS[row.kind] - ROW_GAP;
      this.height += ROW_HEIGHTS[row.kind];
    }
    this.canvas.style.height = `${this.height}px`;
  }

  timeAt(x) {
    return this.from + Math.min(Math.max((x - GUTTER) / this.width, 0), 1) * this.span;
  }

  xOf(time) {
    return Math.min(Math.max((time - this.from) / this.span, 0), 1) * this.width;
  }

  show(from, to) {
    this.span = Math.min(Math.max(to - from, MIN_SPAN), this.duration);
    this.from = Math.min(Math.max(from, 0), this.duration - this.span);
    this.draw();
  }

  zoom(factor, around = this.from + this.span / 2) {
    const from = around - (around - this.from) * factor;
    this.show(from, from + this.span * factor);
  }

  pan(share) {
    this.show(this.from + share * this.span, this.from + (1 + share) * this.span);
  }

  select(range) {
    this.selection = range;
    this.draw();
    this.onSelect(range);
  }

  // Takes a time on the recording's clock.
  reveal(time, length) {
    const from = time - this.report.origin;
    this.select([from, from + length]);
    this.show(from - length, from + 2 * length);
    byId('timeline-section').scrollIntoView();
  }

  draw() {
    const { canvas, context } = this;
    const style = getComputedStyle(canvas);
    this.colour = (name) => style.getPropertyValue(`--${name}`);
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
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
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

  // A lane has a gap where its CPU was offline.
  drawOffline({ offline, top, height }) {
    for (const { from, to } of offline) {
      const left = this.xOf(from);
      const width = this.xOf(to) - left;
      this.context.clearRect(left, top, width, height);
      this.drawText('offline', left + 6, top + height / 2 + 1, width - 8, 'muted');
    }
  }

  taskColour(who) {
    const { comm, tid } = this.report.occupants[who];
    this.taskColours[who] ??= tid < 0 ? this.colour('interrupt')
      : `hsl(${this.hues.get(comm) + tid % 4 * 5} ${this.colour('task-tone')})`;
    return this.taskColours[who];
  }

  // Runs wide enough to see are drawn whole. The rest add up to a bar of load in each pixel.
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

  // Takes an amount for each nanosecond.
  formatRate({ series }, rate) {
    return series.isTime ? `${rate.toFixed(2)} CPUs` : `${formatAmount(rate * 1e9)}/s`;
  }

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
        if (row.series || row.target !== target || (cpu >= 0 && (cpu < row.first || cpu > row.last))) continue;
        this.context.fillRect(Math.min(this.xOf(at), this.width - 3), row.top - 2, 3, 7);
      }
    }
  }

  drawSelection() {
    const { context, selection, report } = this;
    byId('zoom-selection').disabled = !selection;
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

  describe(x, y) {
    const row = this.rows.find(({ top, height }) => y >= top && y < top + height);
    if (!row || row.kind === 'quiet' || x < GUTTER) return null;
    const time = this.timeAt(x);
    const when = `${row.title} at ${formatTime(this.report.origin + time)}`;
    if (row.series) {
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
    return [lane.merged[i] ? `${name}, among other runs` : name, length && formatDuration(length), when];
  }
}

