/** JSON over HTTP. */

import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { ACRError, APIError, UnreachableError, messageOf } from '../errors.js';

const LOOPBACK = ['127.0.0.1', 'localhost', '[::1]'];
const GZIP_FROM_BYTES = 4096;

export interface Request {
  query?: object;
  /** Encoded as JSON, unless it is text already. */
  body?: object | string;
  headers?: Record<string, string>;
  timeoutMs?: number;
  signal?: AbortSignal;
}

/**
 * One request. Waits as `Retry-After` asks while the timeout allows, and follows no redirect.
 * A JSON reply is decoded; any other is a Uint8Array.
 */
export async function send(baseUrl: string, method: string, path: string, request: Request): Promise<any> {
  const url = target(baseUrl, path, request.query ?? {});
  const headers = { ...request.headers };
  let body: string | Uint8Array | undefined;
  if (request.body !== undefined) {
    body = typeof request.body === 'string' ? request.body : JSON.stringify(request.body);
    headers['Content-Type'] = 'application/json';
    if (body.length >= GZIP_FROM_BYTES && !LOOPBACK.includes(url.hostname)) {
      body = gzipSync(body, { level: 3 });
      headers['Content-Encoding'] = 'gzip';
    }
  }
  const timeoutMs = request.timeoutMs ?? 30_000;
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const signals = [AbortSignal.timeout(timeoutMs), ...(request.signal ? [request.signal] : [])];
    let response: Response;
    let content: Buffer;
    try {
      const signal = AbortSignal.any(signals);
      response = await fetch(url, { method, headers, body, redirect: 'manual', signal });
      content = Buffer.from(await response.arrayBuffer());
    } catch (error) {
      const cause = messageOf((error as Error).cause ?? error);
      throw new UnreachableError(`Cannot reach the ACR server at ${url.origin}: ${cause}.`, { cause: error });
    }
    const isJson = /^application\/json\s*(;|$)/.test(response.headers.get('content-type') ?? '');
    const decoded = isJson ? parseJson(content.toString()) : undefined;
    if (response.ok && !isJson) return content;
    if (response.ok && decoded !== undefined) return decoded;
    const wait = secondsToWait(response.headers.get('retry-after') ?? '');
    if ([429, 503].includes(response.status) && wait !== undefined && Date.now() + wait * 1000 < deadline) {
      await sleep(Math.max(wait * 1000, 100), undefined, { signal: request.signal });
      continue;
    }
    const { code, message, ...details } =
      typeof decoded?.error?.code === 'string' ? decoded.error : ({} as any);
    if (wait !== undefined) details.retry_after = wait;
    const fallback = `${url.origin} answered HTTP ${response.status}, not as ACR does.`;
    throw new APIError(response.status, code ?? 'UNEXPECTED_REPLY', message ?? fallback, details);
  }
}

/** Undefined for text that is not JSON. */
export function parseJson(text: string): any {
  try {
    return JSON.parse(text.replace(/^\uFEFF/, ''));
  } catch {
    return undefined;
  }
}

function target(baseUrl: string, path: string, query: object): URL {
  const url = URL.canParse(baseUrl) ? new URL(baseUrl) : undefined;
  if (!url || !['http:', 'https:'].includes(url.protocol)) {
    throw new ACRError("The server's URL must look like https://acr.example.com:8443.");
  }
  url.username = url.password = url.search = '';
  url.pathname = url.pathname.replace(/\/+$/, '') + path;
  for (const [name, given] of Object.entries(query)) {
    for (const value of [given].flat()) {
      if (value != null)
        url.searchParams.append(name, value instanceof Date ? value.toISOString() : `${value}`);
    }
  }
  return url;
}

/** The header is a count of seconds or, from some proxies, a date. */
function secondsToWait(retryAfter: string): number | undefined {
  if (/^\d+$/.test(retryAfter)) return Number(retryAfter);
  const at = Date.parse(retryAfter);
  return Number.isNaN(at) ? undefined : Math.max(0, Math.ceil((at - Date.now()) / 1000));
}
