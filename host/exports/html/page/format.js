// Numbers and tasks as text, and names as colours.

/** @import { Activity } from './types.js' */

/** @param {number} value @param {string[]} units */
function scaled(value, units) {
  let unit = 0;
  for (; value >= 999.5 && unit < units.length - 1; unit++) value /= 1000;
  const whole = value >= 99.95 || (unit === 0 && Number.isInteger(value));
  return value.toFixed(whole ? 0 : value >= 9.995 ? 1 : 2) + units[unit];
}

/** @param {number} time */
export const formatDuration = (time) => scaled(time, [' ns', ' µs', ' ms', ' s']);
/** @param {number} count */
export const formatAmount = (count) => scaled(count, ['', ' k', ' M', ' G', ' T']);
/** @param {number} bytes */
export const formatBytes = (bytes) => scaled(bytes, [' B', ' kB', ' MB', ' GB', ' TB']);
/** @param {number} count */
export const formatCount = (count) => count.toLocaleString('en-US');
/** @param {number} share */
export const formatPercent = (share) => `${(100 * (share || 0)).toFixed(1)}%`;
/** @param {number} time */
export const formatTime = (time) => (time / 1e9).toFixed(6);
/** @param {Activity} activity */
export const taskName = ({ comm, tid, name }) => name ?? (tid < 0 ? comm : `${comm}-${tid}`);

/**
 * From 0 to 1, the same for a name in every report.
 * @param {string} name
 */
export function shadeOf(name) {
  let hash = 2166136261;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 16777619);
  return (Math.imul(hash ^ (hash >>> 15), 2246822507) >>> 0) / 2 ** 32;
}
