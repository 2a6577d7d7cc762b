import type { Cell } from './table.ts';

/** RFC 4180. Text that a spreadsheet would run as a formula gets a leading apostrophe. */
export function renderCsv(rows: readonly (readonly Cell[])[]): string {
  return rows.map((row) => `${row.map(renderCell).join(',')}\r\n`).join('');
}

function renderCell(cell: Cell): string {
  if (typeof cell === 'number') return cell.toLocaleString('en-US', { useGrouping: false, maximumFractionDigits: 3 });
  const text = /^(\s*[=+\-@]|[\t\r\n'])/.test(cell) ? `'${cell}` : cell;
  return `"${text.replaceAll('"', '""')}"`;
}
