#!/usr/bin/env python3
"""large_pprof.py SAMPLES FILE: writes a repeatable pprof file whose stacks share few frames."""

import random
import sys

LOCATIONS, FUNCTIONS, DEPTH = 5_000, 500, 20


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(field: int, content: bytes) -> bytes:
    return varint(field << 3 | 2) + varint(len(content)) + content


def numbers(fields: dict[int, int]) -> bytes:
    return b"".join(varint(field << 3) + varint(number) for field, number in fields.items())


# The field numbers are those of https://github.com/google/pprof/blob/main/proto/profile.proto
count, path = int(sys.argv[1]), sys.argv[2]
rng = random.Random(1)
strings = ["", "samples", "count", "cpu", "nanoseconds", "main.go"]
location_ids = [varint(i + 1) for i in range(LOCATIONS)]
values = message(2, varint(1) + varint(10_000_000))

with open(path, "wb") as file:
    file.write(message(1, numbers({1: 1, 2: 2})) + message(1, numbers({1: 3, 2: 4})))
    for _ in range(count):
        file.write(message(2, message(1, b"".join(rng.choices(location_ids, k=DEPTH))) + values))
    for i in range(LOCATIONS):
        line = message(4, numbers({1: i % FUNCTIONS + 1, 2: i // FUNCTIONS + 1}))
        file.write(message(4, numbers({1: i + 1, 3: 0x400000 + 16 * i}) + line))
    for i in range(FUNCTIONS):
        file.write(message(5, numbers({1: i + 1, 2: len(strings), 4: 5})))
        strings.append(f"main.work{i}")
    for string in strings:
        file.write(message(6, string.encode()))
