// One target's scheduling tables: its tasks, slowest wake-ups and virtual CPUs.

import { formatCount, formatDuration, formatPercent, formatTime, taskName } from './format.js';
import { element, sortableTable } from './widgets.js';
/** @import { Column, GuestRow, Report, Share, TaskRow, WakeupRow } from './types.js' */

const PERCENTILES = /** @type {const} */ (['p50', 'p90', 'p99', 'max']);

/** @typedef {<Key extends string>(title: string, key: Key) => Column<{ [_ in Key]?: number }>} ColumnOf */

/** @type {ColumnOf} */
const durationColumn = (title, key) => ({ title, value: (row) => row[key], format: formatDuration });
/** @type {ColumnOf} */
const countColumn = (title, key) => ({ title, value: (row) => row[key], format: formatCount });
/** @type {(title: string, key: 'running' | 'in_exits' | 'preempted') => Column<GuestRow>} */
const shareColumn = (title, key) =>
  ({ title, value: (row) => row[key] / row.duration, format: formatPercent });

/** @param {Share[]} shares @param {number} whole */
function listShares(shares, whole) {
  return shares.slice(0, 4)
    .map((share) => `${taskName(share)} ${formatPercent(share.duration / whole)}`).join(', ');
}

/** @type {Column<TaskRow>[]} */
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

/** @type {Column<WakeupRow>[]} */
const WAKEUP_COLUMNS = [
  { title: 'Task', value: taskName },
  durationColumn('Latency', 'latency'),
  { title: 'Woken at', value: (row) => row.time, format: formatTime },
  countColumn('CPU', 'cpu'),
  { title: 'Woken by', value: (row) => taskName(row.waker) },
  { title: 'What ran instead', value: (row) => listShares(row.instead, row.latency) },
];

/** @type {Column<GuestRow>[]} */
const GUEST_COLUMNS = [
  { title: 'Task', value: (row) => (row.type === 'vcpu' ? `vCPU ${row.cpu}` : taskName(row)) },
  durationColumn('Time', 'duration'),
  shareColumn('Running', 'running'),
  shareColumn('In exits', 'in_exits'),
  shareColumn('Preempted', 'preempted'),
  { title: 'By', value: (row) => listShares(row.preempted_by, row.duration) },
];

/**
 * @template Row
 * @param {string} title
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {(row: Row) => void} [onClick]
 */
function titledTable(title, columns, rows, onClick) {
  return rows.length ? [element('h3', {}, title), sortableTable(columns, rows, 1, onClick)] : [];
}

/**
 * @param {Report} report
 * @param {number} index
 * @param {(time: number, length: number) => void} reveal
 */
export function schedulingSection(report, index, reveal) {
  const rows = report.targets[index].sched;
  const summary = rows.find((row) => row.type === 'summary');
  if (!summary) return [];
  const latencies = !summary.wakeups ? '' : `${formatCount(summary.wakeups)} wake-ups, latency ` +
    PERCENTILES.map((key) => `${key} ${formatDuration(summary[`latency_${key}`] ?? 0)}`).join(', ');
  return element('section', {},
    element('div', { className: 'toolbar' },
      element('h2', {}, report.onTarget(index, 'Scheduling')),
      element('span', { className: 'note' }, latencies)),
    sortableTable(TASK_COLUMNS, rows.filter((row) => row.type === 'task'), 1),
    ...titledTable('Slowest wake-ups', WAKEUP_COLUMNS, rows.filter((row) => row.type === 'wakeup'),
      (row) => reveal(row.time, row.latency)),
    ...titledTable('As the hypervisor saw it', GUEST_COLUMNS,
      rows.flatMap((row) => (row.type === 'vcpu' || row.type === 'guest_task' ? row : []))));
}
