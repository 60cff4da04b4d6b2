"""layers.py SECONDS: Python, C, and Python called from C. It prints the CPU time of each."""

import random
import sys
import threading
import time
import zlib

TEXT = bytes(i * i % 241 for i in range(30_000))


def squares(count):
    for i in range(count):
        yield i * i


class Parts:
    def in_script(self):
        total = 0
        for square in squares(4000):
            total += square % 7 * (square % 11) // (square % 13 + 1)  # The busy line.

    def in_native(self):
        zlib.compress(TEXT, 9)

    def in_callback(self):
        sorted(range(300), key=weigh)


def weigh(number):
    for i in range(30):
        number ^= i
    return number


def run(seconds):
    parts = Parts()
    used = {parts.in_script: 0.0, parts.in_native: 0.0, parts.in_callback: 0.0}
    while sum(used.values()) < seconds:
        # Rounds of one length would fall in step with the sampler.
        scale = random.uniform(0.5, 1.5)
        for part, slice_seconds in zip(used, (0.013, 0.007, 0.004)):
            start = time.thread_time()
            while time.thread_time() < start + scale * slice_seconds:
                part()
            used[part] += time.thread_time() - start
    for part, spent in used.items():
        print("part", part.__name__, spent)


print("ready", flush=True)
worker = threading.Thread(target=run, args=(float(sys.argv[1]),), name="a-worker-with-a-long-name")
worker.start()
worker.join()
