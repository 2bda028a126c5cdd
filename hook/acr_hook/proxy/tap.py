"""Takes a copy of the traffic to a thread of its own, so that recording never delays or stops it."""

import sys
import threading
import time
from contextlib import suppress
from enum import Enum, auto
from queue import Empty, SimpleQueue

from acr_hook.percall import files

# Waking for each message would compete with the message itself.
_GATHER_SECONDS = 0.05
_LOOK_AGAIN_SECONDS = 0.5
# Bounds the memory that a hung disk can cost. Each chunk is at most 64 KiB.
_MOST_WAITING_CHUNKS = 16_384
_FINISH_SECONDS = 5


class Side(Enum):
    CLIENT = auto()
    SERVER = auto()
    CLIENT_SIGNAL = auto()


class Tap(threading.Thread):
    def __init__(self, server_name: str) -> None:
        super().__init__(daemon=True)
        self._server_name = server_name
        self._home = files.find_home()
        self._chunks: SimpleQueue[tuple[Side, bytes, int, float] | None] = SimpleQueue()
        self._is_finishing = threading.Event()
        self._exit_code = 0
        self._has_warned = False

    def see(self, side: Side, chunk: bytes) -> None:
        """An empty chunk is that side's end. Safe in a signal handler."""
        if self._chunks.qsize() < _MOST_WAITING_CHUNKS:
            self._chunks.put((side, chunk, files.now_ms(), time.perf_counter()))

    def finish(self, exit_code: int) -> None:
        self._exit_code = exit_code
        self._chunks.put(None)
        self._is_finishing.set()
        self.join(_FINISH_SECONDS)

    def run(self) -> None:
        try:
            self._record()
        except Exception as error:
            self._fault(error)
            while self._chunks.get():
                continue

    def _record(self) -> None:
        # Imported here, while the server starts.
        from acr_hook.proxy.conversation import Conversation
        from acr_hook.proxy.recorder import Recorder

        conversation, recorder = Conversation(), Recorder(self._home, self._server_name)
        is_last = False
        while not is_last:
            batch = []
            with suppress(Empty):
                batch.append(self._chunks.get(timeout=_LOOK_AGAIN_SECONDS if recorder.waiting else None))
                self._is_finishing.wait(_GATHER_SECONDS)
                batch += [self._chunks.get() for _ in range(self._chunks.qsize())]
            for seen in filter(None, batch):
                conversation.read(*seen)
            if is_last := None in batch:
                conversation.end(self._exit_code, files.now_ms(), time.perf_counter())
            try:
                recorder.record(conversation.take_finished(), conversation.roots, is_last=is_last)
            except Exception as error:
                self._fault(error)

    def _fault(self, error: Exception) -> None:
        files.note_fault(self._home, "recording a proxied call", error)
        if not self._has_warned:
            self._has_warned = True
            warn(f"calls pass through, but are not recorded. {error}")


def warn(message: str) -> None:
    with suppress(OSError):
        print(f"acr-hook proxy: {message}", file=sys.stderr, flush=True)
