/**
 * Receipts that wait for their server, in `ACR_HOME/unsent/`. The Python SDK keeps the same files.
 *
 * A receipt is on disk before its call returns, so no way of ending a process loses it. Sending a file
 * twice is harmless, since receipts have ids; only deleting one that is still being written would be.
 */

import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { warn } from '../errors.js';
import { parseJson } from './transport.js';

// The format's version is in the name: a release leaves alone the files that it does not know.
// Format 2 adds the lines of turns, which begin with their `turn_id`.
const SUFFIX = '.v2.jsonl';
const READABLE = /\.v[12]\.jsonl$/;
// A writer leaves a file this long after opening it, so one that is much older belongs to nobody.
const WRITING_MS = 10_000;
const ABANDONED_MS = 60_000;
const MOST_BYTES = 256 * 1024 * 1024;
const MOST_IN_MEMORY = 100_000;

/** One process's end of the folder of one destination. */
export class Journal {
  readonly #folder: string;
  readonly #ending = `-${randomBytes(6).toString('hex')}${SUFFIX}`;
  readonly #sentSizes = new Map<string, number>();
  #memory: string[] = [];
  #file?: number;
  #name = '';
  #openedAt = 0;
  #openedCount = 0;

  constructor(home: string, destination: string) {
    this.#folder = join(home, 'unsent', destination);
  }

  append(line: string): void {
    const age = Date.now() - this.#openedAt;
    attempt(() => {
      if (age < 0 || age >= WRITING_MS) this.#open();
    });
    const bytes = Buffer.from(`${line}\n`);
    if (this.#file !== undefined && attempt(() => fs.writeSync(this.#file!, bytes)) === bytes.length) return;
    // The disk is full or read-only. It gets another try with the next file.
    this.#close();
    this.#openedAt = Date.now();
    if (this.#memory.length < MOST_IN_MEMORY) this.#memory.push(line);
  }

  /** Sends this process's lines and abandoned ones; with `everyones`, other live processes' too. */
  async drain(send: (lines: string[]) => Promise<void>, everyones: boolean): Promise<void> {
    this.#close();
    const held = [...this.#memory];
    await send(held);
    this.#memory = this.#memory.slice(held.length);
    const abandonedBefore = Date.now() - ABANDONED_MS;
    for (const { name, path, size, mtimeMs } of this.#files()) {
      if (name === this.#name) continue;
      const isFinished = name.endsWith(this.#ending) || mtimeMs < abandonedBefore;
      if ((isFinished || everyones) && this.#sentSizes.get(name) !== size) {
        await send(wholeLines(path));
        this.#sentSizes.set(name, size);
      }
      if (isFinished) {
        attempt(() => {
          fs.rmSync(path, { force: true });
          this.#sentSizes.delete(name);
        });
      }
    }
  }

  /** An outage must not fill the disk: past the limit, the oldest receipts go. */
  trim(): void {
    let kept = 0;
    for (const { path, size } of this.#files().reverse()) {
      if ((kept += size) <= MOST_BYTES) continue;
      warn(`ACR dropped ${path}: over ${MOST_BYTES >> 20} MiB of receipts are unsent.`);
      attempt(() => fs.rmSync(path));
    }
    if (this.#memory.length === MOST_IN_MEMORY)
      warn(`ACR cannot write to ${this.#folder}, and drops receipts.`);
  }

  #open(): void {
    this.#close();
    this.#name = `${Date.now()}${`${this.#openedCount++ % 1000}`.padStart(3, '0')}${this.#ending}`;
    fs.mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    this.#file = fs.openSync(join(this.#folder, this.#name), 'a', 0o600);
    this.#openedAt = Date.now();
  }

  #close(): void {
    const file = this.#file;
    [this.#file, this.#name, this.#openedAt] = [undefined, '', 0];
    if (file !== undefined) attempt(() => fs.closeSync(file));
  }

  /** Oldest first. */
  #files(): { name: string; path: string; size: number; mtimeMs: number }[] {
    const names = (attempt(() => fs.readdirSync(this.#folder)) ?? []).filter((name) => READABLE.test(name));
    return names.sort().flatMap((name) => {
      const path = join(this.#folder, name);
      const status = fs.statSync(path, { throwIfNoEntry: false });
      return status ? [{ name, path, size: status.size, mtimeMs: status.mtimeMs }] : [];
    });
  }
}

/** A power cut, a full disk or a writer in mid-line leaves a part of a receipt, which is left out. */
function wholeLines(path: string): string[] {
  try {
    const lines = fs.readFileSync(path, 'utf8').split('\n');
    return lines.map((line) => line.trim()).filter((line) => line.startsWith('{') && parseJson(line));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return [];
    throw error;
  }
}

function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
