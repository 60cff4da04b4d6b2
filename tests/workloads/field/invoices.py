"""A Flask service that makes a query for each row of another."""

import os
import time

import psycopg2
from flask import Flask

app = Flask(__name__)
database = psycopg2.connect(os.environ["DATABASE"])
archive = psycopg2.connect(os.environ["ARCHIVE"])


def load_lines(cursor, invoice):
    cursor.execute("SELECT sum(i) FROM generate_series(1, 3000 + %s) i", [invoice])
    return cursor.fetchone()


@app.get("/invoices")
def list_invoices():
    cursor = database.cursor()
    start = time.monotonic() - time.thread_time()
    for invoice in range(300):
        load_lines(cursor, invoice)
    return str(time.monotonic() - time.thread_time() - start)
