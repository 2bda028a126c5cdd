"""Groups concurrent requests into one landing file, and answers each once that file is durable."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor

from acr_api.errors import overloaded
from acr_api.intake.rows import Gathered, Rows
from acr_warehouse.catalog.targets import note_targets
from acr_warehouse.clock import now_ms, utc_day
from acr_warehouse.receipts import landing
from acr_warehouse.receipts.target_cap import TargetCap
from acr_warehouse.settings import env
from acr_warehouse.storage.warehouse import Warehouse

logger = logging.getLogger("acr")
_MOST_GATHERING_SECONDS = 0.02
_ROWS_WORTH_A_FILE = 1000
_REQUESTS_WORTH_A_QUICK_FILE = 32


class LandingWriter:
    """While one file is being written, the requests for the next one gather."""

    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse = warehouse
        self._gathered = Gathered()
        self._waiting: list[asyncio.Future[None]] = []
        # Past this the store is the bottleneck, and a longer queue would only use memory.
        self._most_waiting_rows = env.max_waiting_receipts
        self._target_cap = TargetCap(warehouse.catalog, env.max_targets)
        self._task: asyncio.Task[None] | None = None
        self._writing = ThreadPoolExecutor(1, "landing")
        self._merging = ThreadPoolExecutor(1, "landing-merge")
        self._files_written = 0
        self._awaited_requests = 0
        self.rows_written = 0

    def require_room(self) -> None:
        if self._gathered.count >= self._most_waiting_rows:
            raise overloaded()

    async def write(self, *batches: Rows) -> None:
        """Returns only when the rows are durable. Raises StorageError if they may not be."""
        self.require_room()
        self._waiting.append(done := asyncio.get_running_loop().create_future())
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._drain())
        for rows in batches:
            self._gathered.add(rows)
        await done

    async def close(self) -> None:
        if self._task:
            await self._task
        self._writing.shutdown()
        self._merging.shutdown(cancel_futures=True)

    async def _drain(self) -> None:
        while self._waiting:
            await self._gather()
            group, gathered, self._waiting, self._gathered = self._waiting, self._gathered, [], Gathered()
            started = time.monotonic()
            try:
                gathered.convert()
                await asyncio.get_running_loop().run_in_executor(self._writing, self._land, gathered)
            except Exception as error:
                for done in _awaited(group):
                    done.set_exception(error)
            else:
                for done in _awaited(group):
                    done.set_result(None)
            # Senders come back. Where a file is quick, some are served while the others' is written.
            self._awaited_requests = len(group) + len(self._waiting)
            if time.monotonic() - started < _MOST_GATHERING_SECONDS:
                self._awaited_requests = min(self._awaited_requests, _REQUESTS_WORTH_A_QUICK_FILE)

    async def _gather(self) -> None:
        """A file costs as much as dozens of single receipts, so a small one waits while more keep coming."""
        deadline, seen = time.monotonic() + _MOST_GATHERING_SECONDS, 0
        while (
            seen < len(self._waiting) < self._awaited_requests
            and self._gathered.count < _ROWS_WORTH_A_FILE
            and time.monotonic() < deadline
        ):
            seen = len(self._waiting)
            await asyncio.sleep(0.001)

    def _land(self, gathered: Gathered) -> None:
        rows, today = gathered.table(), utc_day(now_ms())
        with self._target_cap.applied(rows, today) as (capped, new_targets):
            landing.land(
                self._warehouse, capped, also=lambda connection: note_targets(connection, new_targets, today)
            )
        self.rows_written += len(rows)
        self._files_written += 1
        if self._files_written % (landing.MERGE_AT_FILES // 4) == 0:
            self._merging.submit(self._merge)

    def _merge(self) -> None:
        try:
            landing.merge_small_files(self._warehouse)
        except Exception:
            logger.exception("Merging landing files failed; they stay as they are.")


def _awaited(group: list[asyncio.Future[None]]) -> list[asyncio.Future[None]]:
    """A request that was cancelled has its rows stored all the same."""
    return [done for done in group if not done.cancelled()]
