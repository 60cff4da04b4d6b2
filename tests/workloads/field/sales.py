"""Works on a table with pandas, and prints the CPU time of each step."""

import io
import json
import time

import numpy as np
import pandas as pd

numbers = np.random.default_rng(1)
sales = pd.DataFrame({"shop": numbers.integers(0, 500, 100_000), "price": numbers.random(100_000)})


def summarise():
    sales.groupby("shop").apply(lambda shop: shop.price.rolling(5).mean().max())
    sales.merge(sales.sample(500, random_state=1), on="shop").sort_values("price_x")


def export():
    pd.read_csv(io.StringIO(sales.to_csv()))


seconds = {"summarise": 0.0, "export": 0.0}
while sum(seconds.values()) < 4:
    for step in (summarise, export):
        start = time.thread_time()
        step()
        seconds[step.__name__] += time.thread_time() - start
print(json.dumps(seconds))
