// Numbers as text, elements, the tooltip and tables. Names only ever enter the page as text nodes.

const MAX_TABLE_ROWS = 300;

const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function scaled(value, units) {
  let unit = 0;
  for (; value >= 999.5 && unit < units.length - 1; unit++) value /= 1000;
  const whole = value >= 99.95 || (unit === 0 && Number.isInteger(value));
  return value.toFixed(whole ? 0 : value >= 9.995 ? 1 : 2) + units[unit];
}

const formatDuration = (time) => scaled(time, [' ns', ' µs', ' ms', ' s']);
const formatAmount = (count) => scaled(count, ['', ' k', ' M', ' G', ' T']);
const formatCount = (count) => count.toLocaleString('en-US');
const formatPercent = (share) => `${(100 * (share || 0)).toFixed(1)}%`;
const formatTime = (time) => (time / 1e9).toFixed(6);
const taskName = ({ comm, tid, name }) => name ?? (tid < 0 ? comm : `${comm}-${tid}`);

// From 0 to 1, the same for a name in every report.
function shadeOf(name) {
  let hash = 2166136261;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 16777619);
  return (Math.imul(hash ^ (hash >>> 15), 2246822507) >>> 0) / 2 ** 32;
}

function showTooltip(event, lines) {
  const tooltip = byId('tooltip');
  tooltip.hidden = !lines;
  if (!lines) return;
  tooltip.replaceChildren(...lines.filter(Boolean).map((line) => element('div', {}, line)));
  const left = Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20);
  const below = event.clientY + 18 + tooltip.offsetHeight < innerHeight;
  tooltip.style.left = `${Math.max(left, 0)}px`;
  tooltip.style.top = `${event.clientY + (below ? 18 : -10 - tooltip.offsetHeight)}px`;
}

function tableCell(column, row) {
  const value = column.value(row);
  if (!column.format) return element('td', { className: 'text', title: value }, value);
  const cell = element('td', {}, value === undefined ? '–' : column.format(value));
  if (column.bar) {
    cell.className = 'bar';
    cell.style.setProperty('--share', formatPercent(value));
  }
  return cell;
}

// A column is { title, value(row), format(number), bar }; one without a format holds text.
function sortableTable(columns, rows, sortedBy, onClick) {
  const body = element('tbody');
  const headings = columns.map((column, index) => element('th',
    { className: column.format ? '' : 'text', onclick: () => sort(index) }, column.title));

  function sort(index) {
    const { value, format } = columns[index];
    rows.sort(format ? (a, b) => (value(b) ?? -1) - (value(a) ?? -1)
      : (a, b) => value(a).localeCompare(value(b)));
    for (const heading of headings) heading.removeAttribute('aria-sort');
    headings[index].setAttribute('aria-sort', format ? 'descending' : 'ascending');
    body.replaceChildren(...rows.slice(0, MAX_TABLE_ROWS).map((row) => element('tr',
      onClick ? { className: 'clickable', onclick: () => onClick(row) } : {},
      ...columns.map((column) => tableCell(column, row)))));
    if (rows.length > MAX_TABLE_ROWS) {
      body.append(element('tr', {}, element('td', { className: 'note', colSpan: columns.length },
        `${formatCount(rows.length - MAX_TABLE_ROWS)} more; sort by another column to see others`)));
    }
  }

  sort(sortedBy);
  return element('div', { className: 'table' },
    element('table', {}, element('thead', {}, element('tr', {}, ...headings)), body));
}

