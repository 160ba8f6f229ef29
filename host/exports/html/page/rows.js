// Chooses the timeline's rows, their places and their tasks' colours.

/** @import { LaneRow, QuietRow, Report, SeriesRow, TimelineRow } from './types.js' */

export const ROW_GAP = 3;
const AXIS_HEIGHT = 22;
const ROW_HEIGHTS = { lane: 26, quiet: 18, series: 38 };
const QUIET_SHARE = 0.02;
const FEW_CPUS = 8;
const FIRST_HUE = 250;
const GOLDEN_ANGLE = 137.5;

/**
 * Neighbouring CPUs that did little or nothing share one thin row.
 * @param {Report} report
 * @param {number} index
 * @param {boolean} showQuiet
 */
function cpuRows(report, index, showQuiet) {
  const target = report.targets[index];
  const timed = target.lanes.some((lane) => lane.busy);
  const lanes = new Map(target.lanes.map((lane) =>
    [lane.cpu, { lane, load: timed ? lane.busy : lane.additions }]));
  const floor = showQuiet || lanes.size <= FEW_CPUS ? 0
    : QUIET_SHARE * Math.max(...[...lanes.values()].map(({ load }) => load));
  /** @type {(LaneRow | QuietRow)[]} */
  const rows = [];
  for (let cpu = lanes.has(-1) ? -1 : 0; cpu < target.online.length; cpu++) {
    const used = lanes.get(cpu);
    const offline = target.offline.filter((span) => span.cpu === cpu);
    const place = { target: index, title: '', top: 0, height: 0, first: cpu, last: cpu };
    if (used && used.load >= floor) {
      rows.push({ ...place, kind: 'lane', lane: used.lane, timed, offline });
    } else if (!lanes.has(-1)) {
      let row = rows.at(-1);
      if (row?.kind !== 'quiet') {
        row = { ...place, kind: 'quiet', states: new Set(), hidesLane: false };
        rows.push(row);
      }
      row.last = cpu;
      row.states.add(used || target.online[cpu] ? 'idle' : 'offline');
      if (offline.length) row.states.add('offline');
      if (used) row.hidesLane = true;
    }
  }
  for (const row of rows) {
    const cpus = row.last > row.first ? `CPUs ${row.first}–${row.last}` : `CPU ${row.first}`;
    row.title = report.onTarget(index, row.first < 0 ? 'Any CPU' : cpus);
  }
  return rows;
}

/** @param {Report} report @param {number} target @returns {SeriesRow[]} */
function seriesRows(report, target) {
  return report.series.filter((series) => series.target === target).map((series) => {
    const title = report.onTarget(target, series.name.replace(/^\w+:(?=\w{4})/, ''));
    const undrawn = { top: 0, height: 0, rates: [], start: 0, step: 0, peak: 0 };
    return { kind: 'series', series, target, title, ...undrawn };
  });
}

/**
 * @param {Report} report
 * @param {boolean} showQuiet
 * @returns {{ rows: TimelineRow[], height: number }}
 */
export function layOutRows(report, showQuiet) {
  const rows = report.targets.flatMap((_, index) =>
    [...cpuRows(report, index, showQuiet), ...seriesRows(report, index)]);
  let height = AXIS_HEIGHT;
  for (const row of rows) {
    row.top = height;
    row.height = ROW_HEIGHTS[row.kind] - ROW_GAP;
    height += ROW_HEIGHTS[row.kind];
  }
  return { rows, height };
}

/**
 * The busiest commands get the most distant hues.
 * @param {Report} report
 */
export function huesByCommand({ targets, occupants }) {
  const busy = new Map(occupants.map(({ comm }) => [comm, 0]));
  for (const lane of targets.flatMap((target) => target.lanes)) {
    for (let i = 0; i < lane.count; i++) {
      const { comm, tid } = occupants[lane.who[i]];
      if (tid >= 0) busy.set(comm, (busy.get(comm) ?? 0) + 1 + lane.to[i] - lane.from[i]);
    }
  }
  return new Map([...busy].sort((a, b) => b[1] - a[1])
    .map(([comm], rank) => [comm, FIRST_HUE + rank * GOLDEN_ANGLE]));
}
