"""The program of `test_turns.py`. Responses are objects here, as the providers' libraries give them."""

import asyncio
import json
import sys
from contextlib import suppress
from types import SimpleNamespace

from acr_sdk import AsyncACRClient

acr = AsyncACRClient(sys.argv[1])
for model, events in json.loads(sys.argv[2]).items():
    with acr.turn(model=model) as turn:
        for event in events:
            turn.usage(json.loads(json.dumps(event), object_hook=lambda keys: SimpleNamespace(**keys)))
response = {"model": "big", "content": "secret", "usage": {"input_tokens": 7, "output_tokens": 3}}


class Limited(Exception):
    status_code = 429


async def main():
    async with acr.session("1", project="shop"):
        with suppress(Limited), acr.turn(model="refusing"):
            raise Limited("secret")
        async with acr.turn() as turn:
            assert turn.usage(await asyncio.sleep(0.05, response)) is response
        await asyncio.create_task(acr.track("mcp:a")(asyncio.sleep)(0.001))
        with acr.session(subagent_id="1", label="inner"), acr.track("mcp:b"):
            pass
    await acr.log_interaction("mcp:c", status="success")


asyncio.run(main())
