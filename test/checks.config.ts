import { defineConfig } from 'vitest/config';
import base from '../vitest.config.ts';

// A check may have to install its tools first.
const timeoutMs = 900_000;

export default defineConfig({
  test: { ...base.test, include: ['test/**/*.check.ts'], testTimeout: timeoutMs, hookTimeout: timeoutMs },
});
