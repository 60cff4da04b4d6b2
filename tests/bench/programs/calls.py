"""calls.py DEPTH: a fixed amount of work that is full of calls, under DEPTH more frames."""

import ast
import difflib
import pathlib
import sys
import time


def work() -> None:
    tree = ast.parse(pathlib.Path(difflib.__file__).read_text())
    start = time.monotonic()
    for _ in range(120):
        ast.unparse(tree)
    print("took", time.monotonic() - start)


def descend(depth: int) -> None:
    return descend(depth - 1) if depth else work()


sys.setrecursionlimit(100_000)
descend(int(sys.argv[1]))
