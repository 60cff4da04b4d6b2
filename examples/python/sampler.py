"""Runs a Python program, and lets `stackwire serve --accept-runtimes` record it.

Usage: python3 sampler.py ws://127.0.0.1:9222/runtime PROGRAM.py [ARGS]
"""

import asyncio
import json
import os
import runpy
import sys
import threading
import time
from pathlib import Path
from types import CodeType, FrameType

from websockets.client import WebSocketClientProtocol, connect
from websockets.exceptions import WebSocketException

Json = dict[str, object]


def clock() -> int:
    return time.monotonic_ns() // 1000


def frame_of(code: CodeType) -> Json:
    is_file = not code.co_filename.startswith("<")
    return {
        "functionName": code.co_name,
        "scriptURL": Path(code.co_filename).absolute().as_uri() if is_file else "",
        "lineNumber": code.co_firstlineno - 1,
    }


class Sampler:
    """Samples every thread but the one that it runs on."""

    def __init__(self) -> None:
        self.codes: dict[CodeType, int] = {}
        self.samples: list[Json] = []

    def stack_of(self, frame: FrameType | None) -> list[int]:
        stack = []
        while frame is not None:
            stack.append(self.codes.setdefault(frame.f_code, len(self.codes)))
            frame = frame.f_back
        return stack

    async def run(self, seconds: float) -> None:
        while True:
            now = clock()
            for thread, frame in sys._current_frames().items():
                if thread != threading.get_ident():
                    stack = self.stack_of(frame)
                    self.samples.append({"timestamp": now, "threadId": thread, "callStack": stack})
            await asyncio.sleep(seconds)

    def take_batch(self) -> Json:
        batch: Json = {
            "type": "batch",
            "threads": [{"threadId": t.ident, "name": t.name} for t in threading.enumerate()],
            "frames": [frame_of(code) for code in self.codes],
            "samples": self.samples,
        }
        self.codes, self.samples = {}, []
        return batch


async def answer(socket: WebSocketClientProtocol, name: str) -> None:
    await socket.send(json.dumps({"type": "hello", "runtimeName": name, "processId": os.getpid()}))
    sampler = Sampler()
    sampling: asyncio.Task[None] | None = None
    async for text in socket:
        request = json.loads(text)
        if request["type"] == "error":
            print("stackwire:", request["message"], file=sys.stderr)
            continue
        if request["type"] == "stop" and sampling:
            sampling.cancel()
        if request["type"] == "start":
            sampling = asyncio.create_task(sampler.run(request["interval"] / 1e6))
        else:
            await socket.send(json.dumps(sampler.take_batch()))
        await socket.send(json.dumps({"type": "reply", "id": request["id"], "clock": clock()}))


async def dial_in(url: str, name: str) -> None:
    try:
        async with connect(url) as socket:
            await answer(socket, name)
    except (OSError, WebSocketException) as error:
        print(f"stackwire: {url}: {error}", file=sys.stderr)


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    url, sys.argv = sys.argv[1], sys.argv[2:]
    dialling = dial_in(url, f"Python {Path(sys.argv[0]).name}")
    threading.Thread(target=asyncio.run, args=[dialling], name="stackwire", daemon=True).start()
    sys.path[0] = str(Path(sys.argv[0]).absolute().parent)
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
