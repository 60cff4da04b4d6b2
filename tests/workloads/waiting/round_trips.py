"""Waits for a child's answers, which take very different times, and times each kind itself."""

import collections
import os
import socket
import time

ours, theirs = socket.socketpair()
if os.fork() == 0:
    ours.close()
    while delay := theirs.recv(16):
        time.sleep(float(delay))
        theirs.send(b"!")
    os._exit(0)


class Queries:
    def quick(self):
        for _ in range(8):
            ours.send(b"0.0001")
            ours.recv(1)

    def middling(self):
        for _ in range(2):
            ours.send(b"0.0007")
            ours.recv(1)

    def slow(self):
        ours.send(b"0.003")
        ours.recv(1)


waited = collections.Counter()
for _ in range(400):
    for part in Queries().quick, Queries().middling, Queries().slow:
        start = time.monotonic() - time.thread_time()
        part()
        waited[part.__name__] += time.monotonic() - time.thread_time() - start
for name, seconds in waited.items():
    print("wait", name, seconds)
