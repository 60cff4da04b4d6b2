"""A program with one slow line, for docs/guides/slow.md."""

import statistics

Order = tuple[int, float]


def load_orders() -> list[Order]:
    return [(number % 40, number * 37 % 1009 / 10) for number in range(1600)]


def find_outliers(orders: list[Order]) -> list[Order]:
    outliers = []
    for customer, paid in orders:
        history = [amount for buyer, amount in orders if buyer == customer]
        spread = statistics.stdev(history * 20)
        if paid > 3 * spread:
            outliers.append((customer, paid))
    return outliers


print(len(find_outliers(load_orders())), "outliers")
