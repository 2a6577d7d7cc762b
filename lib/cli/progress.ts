/** Rewrites one line on a terminal's standard error. Empty text clears it. Pipes and files get nothing. */
export function showProgress(text: string): void {
  if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${text}`);
}
