"""Groups concurrent requests into one landing file, and answers each once that file is durable."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor

from acr_api.errors import overloaded
from acr_api.intake.rows import Rows, frame_of
from acr_warehouse.catalog.targets import note_targets
from acr_warehouse.clock import now_ms, utc_day
from acr_warehouse.receipts import landing
from acr_warehouse.receipts.target_cap import TargetCap
from acr_warehouse.settings import env
from acr_warehouse.storage.warehouse import Warehouse

logger = logging.getLogger("acr")
_MOST_GATHERING_MS = 20
_ROWS_WORTH_A_FILE = 1000


class LandingWriter:
    """While one file is being written, the requests for the next one gather."""

    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse = warehouse
        self._waiting: list[tuple[list[Rows], asyncio.Future[None]]] = []
        self._waiting_rows = 0
        # Past this the store is the bottleneck, and a longer queue would only use memory.
        self._most_waiting_rows = env.max_waiting_receipts
        self._target_cap = TargetCap(warehouse.catalog, env.max_targets)
        self._task: asyncio.Task[None] | None = None
        self._writing = ThreadPoolExecutor(1, "landing")
        self._merging = ThreadPoolExecutor(1, "landing-merge")
        self._files_written = 0
        self.rows_written = 0

    def require_room(self) -> None:
        if self._waiting_rows >= self._most_waiting_rows:
            raise overloaded()

    async def write(self, *batches: Rows) -> None:
        """Returns only when the rows are durable. Raises StorageError if they may not be."""
        self.require_room()
        done = asyncio.get_running_loop().create_future()
        self._waiting.append((list(batches), done))
        self._waiting_rows += sum(batch.count for batch in batches)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._drain())
        await done

    async def close(self) -> None:
        if self._task:
            await self._task
        self._writing.shutdown()
        self._merging.shutdown(cancel_futures=True)

    async def _drain(self) -> None:
        while self._waiting:
            await self._gather()
            group, self._waiting, self._waiting_rows = self._waiting, [], 0
            batches = [batch for request, _ in group for batch in request if batch.count]
            try:
                await asyncio.get_running_loop().run_in_executor(self._writing, self._land, batches)
            except Exception as error:
                for done in _awaited(group):
                    done.set_exception(error)
            else:
                for done in _awaited(group):
                    done.set_result(None)

    async def _gather(self) -> None:
        """A file costs as much as dozens of single receipts, so a small one waits while more keep coming."""
        deadline, seen = time.monotonic() + _MOST_GATHERING_MS / 1000, 0
        while seen < self._waiting_rows < _ROWS_WORTH_A_FILE and time.monotonic() < deadline:
            seen = self._waiting_rows
            await asyncio.sleep(0.001)

    def _land(self, batches: list[Rows]) -> None:
        rows = frame_of(batches)
        today = utc_day(now_ms())
        with self._target_cap.applied(rows, today) as (capped, new_targets):
            landing.land(
                self._warehouse, capped, also=lambda connection: note_targets(connection, new_targets, today)
            )
        self.rows_written += rows.height
        self._files_written += 1
        if self._files_written % (landing.MERGE_AT_FILES // 4) == 0:
            self._merging.submit(self._merge)

    def _merge(self) -> None:
        try:
            landing.merge_small_files(self._warehouse)
        except Exception:
            logger.exception("Merging landing files failed; they stay as they are.")


def _awaited(group: list[tuple[list[Rows], asyncio.Future[None]]]) -> list[asyncio.Future[None]]:
    """A request that was cancelled has its rows stored all the same."""
    return [done for _, done in group if not done.cancelled()]
