"""Two threads that are stuck on plain locks, two on reentrant ones, and a pool with no work."""

import queue
import threading


class Shop:
    def __init__(self):
        self.till = threading.Lock()


shop, shelf = Shop(), threading.Lock()
books, safe = threading.RLock(), threading.RLock()
all_hold_one = threading.Barrier(5)


def sell(shop):
    with shelf:
        all_hold_one.wait()
        with shop.till:  # sell is stuck here.
            pass


def restock(shop):
    with shop.till:
        all_hold_one.wait()
        shelf.acquire()  # restock is stuck here.


def take_both(first, second):
    with first:
        all_hold_one.wait()
        with second:
            pass


def work(jobs):
    jobs.get()


for name, target, arguments in [
    ("sell", sell, [shop]),
    ("restock", restock, [shop]),
    ("auditor", take_both, [books, safe]),
    ("banker", take_both, [safe, books]),
    *((f"worker-{i}", work, [queue.Queue()]) for i in range(6)),
]:
    threading.Thread(name=name, target=target, args=arguments).start()
all_hold_one.wait()
print("stuck", flush=True)
