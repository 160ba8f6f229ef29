// The facts at the top of the page, and what the recording lacks.

import { formatCount, formatDuration } from './format.js';
import { byId, element } from './widgets.js';
/** @import { Flag, Report } from './types.js' */

/** @param {string} title @param {string} value @param {Flag} [bad] */
function fact(title, value, bad) {
  return element('div', { className: bad ? 'bad' : '' },
    element('span', { className: 'note' }, title), element('b', {}, value));
}

/** @param {Report} report */
export function showSummary(report) {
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
