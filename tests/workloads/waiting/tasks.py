"""tasks.py SECONDS: asyncio tasks that time their own waits.

`buyer` waits for a slow supplier, and `customer` for a lock that `cashier` holds. `listener` reads
a connection on which nothing is ever sent. `take_stock` keeps the loop busy twice.
"""

import asyncio
import collections
import socket
import sys
import threading
import time

waited = collections.Counter()


def supply(server):
    connection, _ = server.accept()
    while connection.recv(1):
        time.sleep(0.07)
        connection.sendall(b"!")


async def order(reader, writer):
    writer.write(b"?")
    await asyncio.wait_for(reader.read(1), 9)


async def count_coins():
    await asyncio.sleep(0.05)


async def queue_at_till(till):
    async with till:
        pass


async def take_a_break():
    await asyncio.sleep(0.03)


def take_stock():
    end = time.monotonic() + 0.12
    while time.monotonic() < end:
        sum(range(2000))


async def timed(wait, *arguments):
    start = time.monotonic()
    await wait(*arguments)
    waited[wait.__name__] += time.monotonic() - start


async def buyer(address, end):
    reader, writer = await asyncio.open_connection(*address)
    while time.monotonic() < end:
        await timed(order, reader, writer)


async def cashier(till, opened, end):
    while time.monotonic() < end:
        async with till:
            opened.put_nowait(True)
            await count_coins()
        await timed(take_a_break)
    opened.put_nowait(False)


async def customer(till, opened):
    while await opened.get():
        await timed(queue_at_till, till)


async def listener(address):
    reader, _writer = await asyncio.open_connection(*address)
    await reader.read(1)


async def manager():
    for _ in range(2):
        await asyncio.sleep(0.6)
        take_stock()


async def main(seconds):
    end = time.monotonic() + seconds
    supplier, silent = (socket.create_server(("127.0.0.1", 0)) for _ in range(2))
    print("supplier", supplier.getsockname()[1], "silent", silent.getsockname()[1])
    threading.Thread(target=supply, args=(supplier,), daemon=True).start()
    till, opened = asyncio.Lock(), asyncio.Queue()
    parts = [
        listener(silent.getsockname()),
        buyer(supplier.getsockname(), end),
        cashier(till, opened, end),
        customer(till, opened),
        manager(),
    ]
    tasks = [asyncio.create_task(part, name=part.__name__) for part in parts]
    await asyncio.gather(*tasks[1:])
    for name, spent in waited.items():
        print("wait", name, spent)


asyncio.run(main(float(sys.argv[1])))
