import { readFile } from 'node:fs/promises';
import { Hono } from 'hono';
import { packagePath } from '../package-root.ts';
import { bundleDashboard } from './build.ts';

const routes = [
  { path: '/', file: 'index.html', type: 'text/html' },
  { path: '/dashboard.js', file: 'dashboard.js', type: 'text/javascript' },
  { path: '/dashboard.css', file: 'dashboard.css', type: 'text/css' },
  { path: '/icon.svg', file: 'icon.svg', type: 'image/svg+xml' },
];

const contentSecurityPolicy = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // With no policy allowed, the browser refuses every attempt to turn a string into markup.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ');

/** Serves the page at `/` and its three assets. Every other path is left to the caller's routes. */
export function createDashboard(): Hono {
  let bundle: Promise<Map<string, string>> | undefined;
  const read = async (file: string): Promise<string> => {
    if (!import.meta.url.endsWith('.ts')) return readFile(packagePath('dist', 'dashboard', file), 'utf8');
    // Run from source, a built copy may be missing or stale.
    bundle ??= bundleDashboard();
    const text = (await bundle).get(file);
    if (text === undefined) throw new Error(`the dashboard's bundle has no ${file}`);
    return text;
  };

  const app = new Hono();
  for (const { path, file, type } of routes) {
    app.get(path, async (context) =>
      context.body(await read(file), 200, {
        'Content-Type': `${type}; charset=utf-8`,
        'Content-Security-Policy': contentSecurityPolicy,
        'X-Content-Type-Options': 'nosniff',
        'Referrer-Policy': 'no-referrer',
        'Cache-Control': 'no-cache',
      }),
    );
  }
  return app;
}
