"""Cleans a table of orders with pandas. One line takes most of the time, inside pandas."""

import numpy as np
import pandas as pd


def load():
    numbers = np.random.default_rng(1)
    rows = 400_000
    return pd.DataFrame({"customer": numbers.integers(0, 9000, rows), "paid": numbers.random(rows)})


def add_features(orders):
    orders["rounded"] = orders.paid.round(1)
    spread = orders.groupby("customer").paid.transform(pd.Series.sem)  # planted
    return orders.assign(spread=spread)


print(add_features(load()).sort_values("spread").describe())
