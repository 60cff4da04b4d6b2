"""Something to sample: it parses for 70% of its time, and renders for 30%."""

import time


def spin(seconds: float) -> None:
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(1000))


def parse() -> None:
    spin(0.07)


def render() -> None:
    spin(0.03)


while True:
    parse()
    render()
