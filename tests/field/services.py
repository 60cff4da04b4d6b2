"""The services of the field test. Each function records one that is slow because it waits."""

import contextlib
import http.server
import os
import re
import shutil
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from programs import WORKLOADS, postgres_command, psql_command, request_repeatedly
from recording import Recording, free_port


@dataclass
class TrueWait:
    """What the first wait of the plain report must say, and what no wait that matters may."""

    pattern: str
    seconds: float
    source: str
    innocent: str


@contextlib.contextmanager
def database(run: Recording, variable: str) -> Iterator[int]:
    """Runs a PostgreSQL that is not recorded, and puts its URL in the environment."""
    port = free_port()
    with run.start(postgres_command(run, variable, port), run.folder / "database.log") as server:
        try:
            psql_command(run, port)
            run.environment[variable] = f"postgresql://shop@127.0.0.1:{port}/postgres"
            yield port
        finally:
            server.send_signal(signal.SIGINT)


def with_pid_file(command: str) -> str:
    return f"sh -c 'echo $$ >server.pid; exec {command}'"


def seconds_of_requests(port: int, path: str) -> float:
    return sum(map(float, request_repeatedly(port, [path])[path]))


def database_client(run: Recording, server: str, port: int, path: str, function: str) -> TrueWait:
    """Records a server that is connected to two databases, and waits for only one of them."""
    with (
        database(run, "DATABASE") as slow,
        database(run, "ARCHIVE") as idle,
        run.serving(server, port, "server.pid"),
    ):
        seconds = seconds_of_requests(port, path)
    return TrueWait(f"{function}: socket 127.0.0.1:{slow}", seconds, "its own timers", f":{idle}")


def fastapi(run: Recording) -> TrueWait:
    shutil.copy(WORKLOADS / "orders_api.py", run.folder)
    port = free_port()
    server = f"python3 -m uvicorn --loop uvloop --port {port} --no-access-log orders_api:app"
    return database_client(run, with_pid_file(server), port, "/orders", "list_orders")


def flask(run: Recording) -> TrueWait:
    shutil.copy(WORKLOADS / "invoices.py", run.folder)
    port = free_port()
    server = f"gunicorn --threads 4 --bind 127.0.0.1:{port} --pid server.pid invoices:app"
    return database_client(run, server, port, "/invoices", "load_lines")


@contextlib.contextmanager
def upstream(delay: float) -> Iterator[int]:
    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self) -> None:
            time.sleep(delay)
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def link_express(run: Recording) -> None:
    os.symlink(run.express_modules(), run.folder / "node_modules")


def express(run: Recording) -> TrueWait:
    link_express(run)
    shutil.copy(WORKLOADS / "gateway.js", run.folder / "gateway.mjs")
    port = free_port()
    with (
        upstream(0.1) as slow,
        upstream(0) as idle,
        run.serving(f"node gateway.mjs {port} {slow} {idle}", port, "server.pid"),
    ):
        seconds = seconds_of_requests(port, "/prices")
    return TrueWait(f"poll 127.0.0.1:{slow}, unanswered", seconds, "its own timers", f":{idle}")


def java_pool(run: Recording) -> TrueWait:
    shutil.copy(WORKLOADS / "Warehouse.java", run.folder)
    run.run("javac Warehouse.java")
    seconds = float(run.record("java Warehouse"))
    pattern = "Warehouse.reserve: lock Warehouse, held by pool"
    return TrueWait(pattern, seconds, "ThreadMXBean", "spare")


def go_server(run: Recording) -> TrueWait:
    shutil.copy(WORKLOADS / "bookings.go", run.folder)
    run.run("go build -ldflags=-s bookings.go")
    port = free_port()
    with (
        run.serving(f"./bookings 127.0.0.1:{port}", port, "server.pid"),
        ThreadPoolExecutor() as pool,
    ):
        list(pool.map(request_repeatedly, [port] * 4, [["/"]] * 4))
    top = run.run("go tool pprof -top -unit=s block.pprof")
    row = re.search(r"([\d.]+)s .* sync\.\(\*Mutex\)\.Lock", top)
    return TrueWait("main.book: lock", float(row[1]) if row else 0, "Go's block profile", "socket")


def row_lock(run: Recording) -> TrueWait:
    port = free_port()
    with run.serving(postgres_command(run, "data", port), port, "data/postmaster.pid"):
        psql = psql_command(run, port)
        run.run(f"{psql} -c 'CREATE TABLE stock AS SELECT 1 AS count'")
        update = "-c 'UPDATE stock SET count = count + 1'"
        holder = f"{psql} -c BEGIN {update} -c '\\! touch locked; sleep 3' -c COMMIT"
        with run.start(holder, run.folder / "holder.log"):
            run.run("sh -c 'until test -e locked; do sleep 0.01; done'")
            with run.start(f"{psql} {update}", run.folder / "waiter.log") as waiter:
                query = (
                    "SELECT max(extract(epoch FROM now() - query_start)) FROM pg_stat_activity "
                    "WHERE cardinality(pg_blocking_pids(pid)) > 0"
                )
                seconds = 0.0
                while waiter.poll() is None:
                    seconds = max(seconds, float(run.run(f"{psql} -c '{query}'").strip() or 0))
                    time.sleep(0.05)
    return TrueWait(
        "postgres: shop .* in ProcSleep: lock",
        seconds,
        "pg_blocking_pids",
        "waiting for postgres|held by",
    )


SERVICES: list[Callable[[Recording], TrueWait]] = [
    fastapi,
    flask,
    express,
    java_pool,
    go_server,
    row_lock,
]
