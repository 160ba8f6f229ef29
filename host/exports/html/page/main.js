// The summary and the scheduling tables, and putting the page together.

function fact(title, value, bad) {
  return element('div', { className: bad ? 'bad' : '' },
    element('span', { className: 'note' }, title), element('b', {}, value));
}

function showSummary(report) {
  const lost = report.losses.reduce((sum, { count }) => sum + count, 0);
  const missing = report.missingImages;
  document.title = `${report.input} – tracewire`;
  byId('title').textContent = report.input;
  byId('facts').append(
    ...report.targets.map(({ name, arch, kernel, online }) => fact(
      [arch, kernel && `Linux ${kernel}`, `${online.filter(Boolean).length} of ${online.length} CPUs`]
        .filter(Boolean).join(' · '), name)),
    fact('Duration', formatDuration(report.duration)),
    fact('Samples', formatCount(report.sampleCount)),
    fact('Events', formatCount(report.events)),
    fact('Lost', lost || !report.losses.length ? formatCount(lost) : 'some', report.losses.length),
    fact('Missing images', formatCount(missing.length), missing.length));

  const texts = [report.readError, ...report.losses.map(({ text }) => text)].filter(Boolean);
  byId('problems').append(...texts.map((text) => element('p', {}, text)));
  if (!missing.length) return;
  byId('problems').append(element('details', {},
    element('summary', {}, 'Some images were not found, so their functions have no names'),
    element('ul', {}, ...missing.map(({ target, path, buildId, problem }) => element('li', {},
      `${report.onTarget(target, path)}${buildId && ` (${buildId})`}: ${problem}`)))));
}

const durationColumn = (title, key) => ({ title, value: (row) => row[key], format: formatDuration });
const countColumn = (title, key) => ({ title, value: (row) => row[key], format: formatCount });
const shareColumn = (title, key) =>
  ({ title, value: (row) => row[key] / row.duration, format: formatPercent });

function listShares(shares, whole) {
  return shares.slice(0, 4)
    .map((share) => `${taskName(share)} ${formatPercent(share.duration / whole)}`).join(', ');
}

const TASK_COLUMNS = [
  { title: 'Task', value: taskName },
  durationColumn('Run', 'run'),
  durationColumn('Runnable', 'runnable'),
  durationColumn('Sleep', 'sleep'),
  countColumn('Switches', 'switches'),
  countColumn('Wake-ups', 'wakeups'),
  durationColumn('Latency p50', 'latency_p50'),
  durationColumn('p99', 'latency_p99'),
  durationColumn('Max', 'latency_max'),
];

const WAKEUP_COLUMNS = [
  { title: 'Task', value: taskName },
  durationColumn('Latency', 'latency'),
  { title: 'Woken at', value: (row) => row.time, format: formatTime },
  countColumn('CPU', 'cpu'),
  { title: 'Woken by', value: (row) => taskName(row.waker) },
  { title: 'What ran instead', value: (row) => listShares(row.instead, row.latency) },
];

const GUEST_COLUMNS = [
  { title: 'Task', value: (row) => (row.type === 'vcpu' ? `vCPU ${row.cpu}` : taskName(row)) },
  durationColumn('Time', 'duration'),
  shareColumn('Running', 'running'),
  shareColumn('In exits', 'in_exits'),
  shareColumn('Preempted', 'preempted'),
  { title: 'By', value: (row) => listShares(row.preempted_by, row.duration) },
];

function schedulingSection(report, index, timeline) {
  const rowsOf = (...types) => report.targets[index].sched.filter((row) => types.includes(row.type));
  const [summary] = rowsOf('summary');
  if (!summary) return [];
  const latencies = !summary.wakeups ? '' : `${formatCount(summary.wakeups)} wake-ups, latency ` +
    ['p50', 'p90', 'p99', 'max']
      .map((key) => `${key} ${formatDuration(summary[`latency_${key}`])}`).join(', ');
  const part = (title, columns, rows, onClick) =>
    (rows.length ? [element('h3', {}, title), sortableTable(columns, rows, 1, onClick)] : []);
  return element('section', {},
    element('div', { className: 'toolbar' },
      element('h2', {}, report.onTarget(index, 'Scheduling')),
      element('span', { className: 'note' }, latencies)),
    sortableTable(TASK_COLUMNS, rowsOf('task'), 1),
    ...part('Slowest wake-ups', WAKEUP_COLUMNS, rowsOf('wakeup'),
      (row) => timeline.reveal(row.time, row.latency)),
    ...part('As the hypervisor saw it', GUEST_COLUMNS, rowsOf('vcpu', 'guest_task')));
}

function showReport(report) {
  document.querySelector('main').hidden = false;
  showSummary(report);
  byId('flame-section').hidden = byId('functions-section').hidden = !report.measures.length;
  const flame = report.measures.length ? new Flame(report) : null;
  const timeline = new Timeline(report, (range) => flame?.setRange(range));
  byId('scheduling').append(
    ...report.targets.flatMap((_, index) => schedulingSection(report, index, timeline)));
  byId('theme').onclick = () => {
    document.documentElement.classList.toggle('dark');
    timeline.draw();
  };
}

document.documentElement.classList.toggle('dark', matchMedia('(prefers-color-scheme: dark)').matches);
try {
  showReport(await loadReport(byId('payload').textContent));
  document.body.dataset.readyAt = Math.round(performance.now());
} catch (error) {
  byId('title').textContent = `This report cannot be shown: ${error.message}`;
  throw error;
}
