"""A FastAPI service with one slow query, and a pool whose connections are mostly idle."""

import os
import time

import asyncpg
from fastapi import FastAPI

app = FastAPI()


@app.on_event("startup")
async def connect():
    app.state.pool = await asyncpg.create_pool(os.environ["DATABASE"], min_size=8, max_size=8)
    app.state.archive = await asyncpg.create_pool(os.environ["ARCHIVE"], min_size=4, max_size=4)


@app.get("/orders")
async def list_orders():
    start = time.monotonic()
    await app.state.pool.fetch("SELECT pg_sleep(0.1)")
    return time.monotonic() - start
