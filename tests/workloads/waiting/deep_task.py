"""Two asyncio tasks that sleep, one of them under more awaits than stackwire reads."""

import asyncio
import sys


async def descend(depth):
    await (descend(depth - 1) if depth else asyncio.sleep(60))


async def main():
    deep = asyncio.create_task(descend(1100), name="deep")
    shallow = asyncio.create_task(descend(100), name="shallow")
    await asyncio.sleep(0)
    print("asleep", flush=True)
    await asyncio.gather(deep, shallow)


sys.setrecursionlimit(5000)
asyncio.run(main())
