/** An agent's key pair, and the keys that servers issued to it. */

import { type KeyObject, createPrivateKey, createPublicKey, randomBytes, sign } from 'node:crypto';
import { basename, dirname, join } from 'node:path';
import { sha256 } from '../contracts/receipts.js';
import { ACRError } from '../errors.js';
import { readRecord, writeRecord } from './home.js';

// The PKCS #8 wrapping of a raw Ed25519 private key (RFC 8410).
const PKCS8_HEAD = Buffer.from('302e020100300506032b657004220420', 'hex');
// Each rotation adds one, and a server asks for the last that it was given.
const MOST_SECOND_KEYS = 64;
const SPARE_NAME = '.spare-identity.json';

export interface Identity {
  agent_id: string;
  public_key: string;
  private_key: string;
  is_embedded?: boolean;
  api_url?: string | null;
  api_key?: string | null;
  other_keys?: Record<string, string>;
  /** Private keys that rotations added. The id stays that of the first pair, and so does the history. */
  second_keys?: string[];
}

export function namedIdentityPath(home: string, name: string): string {
  return join(home, 'agents', `${sha256(name).slice(0, 32)}.json`);
}

export function readIdentity(path: string): Identity | undefined {
  let record = readRecord(path);
  if (!record && basename(path) === 'identity.json') {
    // Without its key pair, the home's history is out of reach.
    record = readRecord(join(dirname(path), SPARE_NAME));
    if (record) writeRecord(path, record, false);
  }
  if (record && !(record.agent_id && record.public_key && record.private_key)) {
    throw new ACRError(`${path} lacks agent_id, public_key or private_key. Repair it, or move it away.`);
  }
  return record as Identity | undefined;
}

/** The identity, created by whichever process asks first. */
export function loadIdentity(path: string, privateKey?: string): Identity {
  for (;;) {
    const identity = readIdentity(path);
    if (identity) return identity;
    const private_key = privateKey ?? randomBytes(32).toString('base64url');
    const public_key = publicKeyOf(private_key);
    writeRecord(
      path,
      { agent_id: `acr_${sha256(public_key ?? '').slice(0, 12)}`, public_key, private_key },
      false,
    );
  }
}

/** The server that the agent belongs to. Undefined stands for the embedded one, here and below. */
export function serverOf(identity: Identity | undefined): string | undefined {
  return identity?.is_embedded === false ? (identity.api_url ?? undefined) : undefined;
}

/** No server is ever sent a key that another issued. */
export function keyFor(identity: Identity, server: string | undefined): string | undefined {
  return (
    (server === serverOf(identity) ? identity.api_key : identity.other_keys?.[server ?? 'embedded']) ??
    undefined
  );
}

/** The first server to issue a key becomes the agent's own. `url` is where it answered. */
export function keepKey(path: string, server: string | undefined, url: string, key: string): void {
  const identity = loadIdentity(path);
  const change =
    !identity.api_key || server === serverOf(identity)
      ? { is_embedded: server === undefined, api_url: url, api_key: key }
      : { other_keys: { ...identity.other_keys, [server ?? 'embedded']: key } };
  save(path, { ...identity, ...change });
}

/** Gives its public key. It is saved before any server learns of it, so a crash never shuts this file out. */
export function addSecondKey(path: string): string | undefined {
  const identity = loadIdentity(path);
  const key = randomBytes(32).toString('base64url');
  save(path, { ...identity, second_keys: [...(identity.second_keys ?? []), key].slice(-MOST_SECOND_KEYS) });
  return publicKeyOf(key);
}

function save(path: string, identity: Identity): void {
  writeRecord(path, identity, true);
  if (basename(path) === 'identity.json') writeRecord(join(dirname(path), SPARE_NAME), identity, true);
}

/** Undefined if the text is not a private key. */
export function publicKeyOf(privateKey: string): string | undefined {
  if (!/^[\w-]{43}$/.test(privateKey)) return undefined;
  return createPublicKey(keyObject(privateKey)).export({ format: 'jwk' }).x;
}

/** `skewMs` is how far the server's clock is ahead of this one. */
export function signedRegistration(identity: Identity, skewMs = 0): object {
  const { public_key, private_key, second_keys = [] } = identity;
  const now = Date.now() + skewMs;
  const text = Buffer.from(`register:v1:${public_key}:${now}`);
  const [signature, ...others] = [private_key, ...second_keys].map((key) =>
    sign(null, text, keyObject(key)).toString('base64url'),
  );
  const signed = { public_key, registration_timestamp_ms: now, signature };
  return others.length ? { ...signed, second_signatures: others } : signed;
}

function keyObject(privateKey: string): KeyObject {
  const key = Buffer.concat([PKCS8_HEAD, Buffer.from(privateKey, 'base64url')]);
  return createPrivateKey({ key, format: 'der', type: 'pkcs8' });
}
