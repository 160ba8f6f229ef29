// Loads the report and puts the page together.

import { loadReport } from './data.js';
import { Flame } from './flame.js';
import { schedulingSection } from './scheduling.js';
import { showSummary } from './summary.js';
import { Timeline } from './timeline.js';
import { byId } from './widgets.js';
/** @import { Report } from './types.js' */

/** @param {Report} report */
function showReport(report) {
  byId('report').hidden = false;
  showSummary(report);
  byId('flame-section').hidden = byId('functions-section').hidden = !report.measures.length;
  const flame = report.measures.length ? new Flame(report) : null;
  const timeline = new Timeline(report, (range) => flame?.setRange(range));
  byId('scheduling').append(...report.targets.flatMap((_, index) =>
    schedulingSection(report, index, (time, length) => timeline.reveal(time, length))));
  byId('theme').onclick = () => {
    document.documentElement.classList.toggle('dark');
    timeline.draw();
  };
}

document.documentElement.classList.toggle('dark', matchMedia('(prefers-color-scheme: dark)').matches);
try {
  showReport(await loadReport(byId('payload').textContent));
  document.body.dataset.readyAt = performance.now().toFixed();
} catch (error) {
  const reason = error instanceof Error ? error.message : error;
  byId('title').textContent = `This report cannot be shown: ${reason}`;
  throw error;
}
