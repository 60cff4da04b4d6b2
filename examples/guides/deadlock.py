"""Two threads that take two locks in opposite orders, for docs/guides/waits.md."""

import threading

accounts = threading.RLock()
journal = threading.RLock()
both_started = threading.Barrier(2)


def transfer() -> None:
    with accounts:
        both_started.wait()
        with journal:
            print("transferred")


def audit() -> None:
    with journal:
        both_started.wait()
        with accounts:
            print("audited")


threading.Thread(target=transfer, name="teller").start()
threading.Thread(target=audit, name="auditor").start()
