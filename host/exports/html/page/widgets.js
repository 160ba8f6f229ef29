// Elements, the tooltip and tables. Names only ever enter the page as text nodes.

import { formatCount, formatPercent } from './format.js';
/** @import { Column } from './types.js' */

const MAX_TABLE_ROWS = 300;

/**
 * An element of page.html, which must be of this class.
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function control(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${type.name} named ${id}`);
  return found;
}

/** @param {string} id */
export const byId = (id) => control(id, HTMLElement);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string)} children
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {MouseEvent} event @param {string[] | null} lines */
export function showTooltip(event, lines) {
  const tooltip = byId('tooltip');
  tooltip.hidden = !lines;
  if (!lines) return;
  tooltip.replaceChildren(...lines.flatMap((line) => (line ? element('div', {}, line) : [])));
  const left = Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20);
  const below = event.clientY + 18 + tooltip.offsetHeight < innerHeight;
  tooltip.style.left = `${Math.max(left, 0)}px`;
  tooltip.style.top = `${event.clientY + (below ? 18 : -10 - tooltip.offsetHeight)}px`;
}

/** @template Row @param {Column<Row>} column @param {Row} row */
function tableCell(column, row) {
  if (!column.format) {
    const text = column.value(row);
    return element('td', { className: 'text', title: text }, text);
  }
  const value = column.value(row);
  const cell = element('td', {}, value === undefined ? '–' : column.format(value));
  if (column.bar) {
    cell.className = 'bar';
    cell.style.setProperty('--share', formatPercent(value ?? 0));
  }
  return cell;
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {number} sortedBy
 * @param {(row: Row) => void} [onClick]
 */
export function sortableTable(columns, rows, sortedBy, onClick) {
  const body = element('tbody');
  const headings = columns.map((column, index) => element('th',
    { className: column.format ? '' : 'text', onclick: () => sort(index) }, column.title));

  /** @param {number} index */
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
