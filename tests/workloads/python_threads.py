"""python_threads.py CASE: ways in which a thread comes by its Python state. It runs until killed."""

import ctypes
import os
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


def in_child():
    while True:
        burn(1_000_000)


def fork_from_c():
    # Python is not told of this fork, as in a prefork server that embeds it.
    if ctypes.PyDLL(None).fork() == 0:
        in_child()
    os.wait()


globals()[sys.argv[1]]()
