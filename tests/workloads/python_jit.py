"""Loops that CPython's JIT compiles, one called by the other through C. It runs until killed."""

import zlib

TEXT = bytes(i * i % 241 for i in range(3000))


def weigh(number):
    for i in range(5000):
        number = (number + i) % 100
    return number


def hot():
    while True:
        for i in range(10_000):
            if i % 5000 == 0:
                zlib.compress(TEXT, 9)
            max([i], key=weigh if i % 1000 == 0 else abs)


hot()
