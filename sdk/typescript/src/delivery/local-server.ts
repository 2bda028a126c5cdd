/** Finds or starts the one embedded server of an `ACR_HOME`. */

import { execFile } from 'node:child_process';
import { createHmac, randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { UnreachableError } from '../errors.js';
import { readRecord } from './home.js';
import { send } from './transport.js';

const starting = new Map<string, Promise<void>>();

/** The server's URL. It is proved anew each time: it may have exited, and another may hold its port. */
export async function ensureServer(home: string): Promise<string> {
  const running = await findServer(home);
  if (running) return running;
  if (!starting.has(home))
    starting.set(
      home,
      start(home).finally(() => starting.delete(home)),
    );
  await starting.get(home);
  const started = await findServer(home);
  if (!started) throw new UnreachableError(`The ACR server started, but does not answer (see ${home}).`);
  return started;
}

async function findServer(home: string): Promise<string | undefined> {
  try {
    const { url, secret } = readRecord(join(home, 'server.json')) ?? {};
    const nonce = randomBytes(16).toString('hex');
    const { proof } = await send(url, 'GET', '/api/v1/local/proof', { query: { nonce }, timeoutMs: 5000 });
    return proof === createHmac('sha256', secret).update(`proof:${nonce}`).digest('hex') ? url : undefined;
  } catch {
    return undefined;
  }
}

/** Through the command, which holds the lock that keeps two starters from making two servers. */
async function start(home: string): Promise<void> {
  try {
    await promisify(execFile)('acr', ['start'], {
      env: { ...process.env, ACR_HOME: home },
      windowsHide: true,
    });
  } catch (error) {
    const { code, stderr, message } = error as { code?: string; stderr?: string; message: string };
    throw new UnreachableError(
      code === 'ENOENT'
        ? 'No ACR server is running here, and the `acr` command is not installed. ' +
            "Set ACR_API_URL to your team's server, or install ACR and run `acr serve`."
        : stderr?.trim() || message,
    );
  }
}
