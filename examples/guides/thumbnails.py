"""A program with a peak, a leak and short-lived allocations, for docs/guides/memory.md."""

import time

cache: dict[int, bytearray] = {}


def build_index() -> int:
    index = bytearray(120 << 20)
    return len(index)


def handle_request(number: int) -> None:
    image = bytearray(16 << 20)
    cache[number] = image[: 4 << 20]


build_index()
for number in range(15):
    handle_request(number)
    time.sleep(0.04)
