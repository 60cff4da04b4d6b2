"""Builds tables with pandas. The heap is largest while it makes the labels."""

import numpy as np
import pandas as pd

numbers = np.random.default_rng(1)


def load():
    rows = 2_000_000
    return pd.DataFrame({"shop": numbers.integers(0, 500, rows), "price": numbers.random(rows)})


def label(sales):
    return sales.shop.map("shop number {}".format)


def widen(sales):
    return pd.concat([sales.price.shift(days) for days in range(6)], axis=1)


sales = load()
labels = label(sales)
wide = widen(sales)
