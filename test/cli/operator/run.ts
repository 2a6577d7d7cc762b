import { Command } from 'commander';
import { vi } from 'vitest';

/** Runs a command in this process, which is far quicker than a new one. A refusal is thrown. */
export async function runCommand(name: string, ...args: string[]) {
  const { define } = await import(`../../../lib/cli/commands/${name}.ts`);
  const command = new Command(name).enablePositionalOptions().exitOverride();
  define(command);
  let stdout = '';
  const print = (text) => {
    stdout += text;
    return true;
  };
  vi.spyOn(console, 'log').mockImplementation((text) => print(`${text}\n`));
  vi.spyOn(process.stdout, 'write').mockImplementation(print);
  try {
    await command.parseAsync(args, { from: 'user' });
    return { stdout, status: process.exitCode ?? 0 };
  } finally {
    vi.restoreAllMocks();
    process.exitCode = undefined;
  }
}
