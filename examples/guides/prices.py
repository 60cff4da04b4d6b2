"""A benchmark for docs/guides/ci.md. With --refresh, it stands for a change that made it slower."""

import sys
import time


def fetch_rates() -> None:
    time.sleep(0.1)


if "--refresh" in sys.argv:
    fetch_rates()
print(sum(cents * 119 // 100 for cents in range(100_000)))
