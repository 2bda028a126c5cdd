/** Where ACR keeps its files. The Python SDK and the `acr` command read the same ones. */

import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { ACRError, messageOf } from '../errors.js';
import { parseJson } from './transport.js';

const FORMAT = 1;

export function setting(name: string): string {
  return process.env[name]?.trim() ?? '';
}

/** `ACR_HOME`, else the platform's user data folder. */
export function homePath(): string {
  if (process.env.ACR_HOME) return resolve(process.env.ACR_HOME.replace(/^~(?=$|[\\/])/, homedir));
  if (process.platform === 'win32') {
    return join(setting('LOCALAPPDATA') || join(homedir(), 'AppData', 'Local'), 'acr');
  }
  if (isAbsolute(setting('XDG_DATA_HOME'))) return join(setting('XDG_DATA_HOME'), 'acr');
  return join(
    homedir(),
    process.platform === 'darwin' ? 'Library/Application Support' : '.local/share',
    'acr',
  );
}

/** A versioned JSON file, or undefined if it is absent. A damaged or newer one is refused, untouched. */
export function readRecord(path: string): Record<string, any> | undefined {
  let text: string;
  try {
    text = fs.readFileSync(path, 'utf8');
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw new ACRError(`Cannot read ${path}: ${messageOf(error)}. Repair it, or move it away.`);
  }
  const record = parseJson(text);
  if (typeof record !== 'object' || record === null || Array.isArray(record)) {
    throw new ACRError(`Cannot read ${path}: it is not a JSON object. Repair it, or move it away.`);
  }
  if ('format' in record && !Number.isInteger(record.format)) {
    throw new ACRError(`Cannot read ${path}: its format is not a whole number. Repair it, or move it away.`);
  }
  if (record.format > FORMAT) {
    throw new ACRError(
      `${path} has format ${record.format}, and this SDK reads up to ${FORMAT}. Upgrade it.`,
    );
  }
  return record;
}

/** Readers see the old content or the new, never a part. Without `replace`, a file that is there stays. */
export function writeRecord(path: string, record: object, replace: boolean): void {
  const draft = `${path}.${randomBytes(4).toString('hex')}.tmp`;
  try {
    fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    const text = `${JSON.stringify({ format: FORMAT, ...record }, null, 2)}\n`;
    fs.writeFileSync(draft, text, { mode: 0o600, flush: true });
  } catch (error) {
    throw new ACRError(`Cannot write ${path}: ${messageOf(error)}. Set ACR_HOME to a writable folder.`);
  }
  try {
    (replace ? fs.renameSync : fs.linkSync)(draft, path);
  } catch (error) {
    if (replace) throw error;
    // Either another process was first, or this file system has no hard links.
    if (!fs.existsSync(path)) fs.renameSync(draft, path);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}
