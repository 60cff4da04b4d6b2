"""python_threads.py CASE: ways in which a thread comes by its Python state. It runs until killed."""

import ctypes
import sys


def burn(count):
    total = 0
    for i in range(count):
        total += i * i


@ctypes.CFUNCTYPE(None)
def callback():
    burn(1_000_000)


def from_native_thread():
    # The thread calls Python again and again, and gets a new state each time.
    ctypes.CDLL("./calls_back.so").run(callback)


globals()[sys.argv[1]]()
