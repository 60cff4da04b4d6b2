"""python_threads.py CASE: ways for a thread to get its Python state. It runs until killed."""

import ctypes
import os
import sys
import threading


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


SUB_SOURCE = """
def in_sub():
    while True:
        sum(range(1000))
in_sub()
"""


def interpreters_module():
    return __import__("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")


def enter(interpreter):
    interpreters_module().run_string(interpreter, SUB_SOURCE)


def subinterpreter():
    enter(interpreters_module().create())


def subinterpreter_of_other_thread():
    # Before 3.13 the worker runs with a state that bears the main thread's id.
    worker = threading.Thread(target=enter, args=(interpreters_module().create(),), name="worker")
    worker.start()
    worker.join()


globals()[sys.argv[1]]()
