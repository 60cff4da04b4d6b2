"""A WSGI application whose handlers reply with the CPU time that they took."""

import csv
import difflib
import io
import json
import time

ORDERS = [{"id": i, "item": f"item {i * 7919 % 1009}", "price": i / 7} for i in range(3000)]
LINES = [json.dumps(order) for order in ORDERS[:60]]


def compare_texts():
    list(difflib.ndiff(LINES[:12], LINES[30:42]))


def export_orders():
    csv.DictWriter(io.StringIO(), ORDERS[0]).writerows(json.loads(json.dumps(ORDERS)))


def application(environ, start_response):
    handler = compare_texts if environ["PATH_INFO"] == "/compare_texts" else export_orders
    start = time.thread_time()
    handler()
    seconds = time.thread_time() - start
    start_response("200 OK", [("Content-Type", "text/plain")])
    return [str(seconds).encode()]
