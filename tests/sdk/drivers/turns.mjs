// The program of `test_turns.py`, in TypeScript's form.

import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { ACRClient } from 'acr-sdk';

const acr = new ACRClient(process.argv[2]);
for (const [model, events] of Object.entries(JSON.parse(process.argv[3]))) {
  await acr.turn((turn) => events.map(turn.usage).length, { model });
}
const response = { model: 'big', content: 'secret', usage: { input_tokens: 7, output_tokens: 3 } };
const limited = Object.assign(new Error('secret'), { status: 429 });
await acr.session(
  async () => {
    await assert.rejects(acr.turn(() => Promise.reject(limited), { model: 'refusing' }));
    assert.equal(await acr.turn(() => sleep(50, response)), response);
    await acr.track('mcp:a', () => sleep(1));
    await acr.session(() => acr.track('mcp:b', () => sleep(1)), { subagent_id: '1', label: 'inner' });
  },
  { session_id: '1', project: 'shop' },
);
await acr.logInteraction({ target_system_id: 'mcp:c', status: 'success' });
