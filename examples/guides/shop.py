"""An asyncio program that mostly waits, for docs/guides/waits.md."""

import asyncio
import time

till = asyncio.Lock()


async def count_coins() -> None:
    async with till:
        await asyncio.sleep(0.6)


async def pay() -> None:
    async with till:
        print_receipt()


def print_receipt() -> None:
    time.sleep(0.3)  # This blocks the event loop.


async def main() -> None:
    cashier = asyncio.create_task(count_coins(), name="cashier")
    customer = asyncio.create_task(pay(), name="customer")
    await asyncio.wait([cashier, customer])
    await asyncio.sleep(0.1)


asyncio.run(main())
