"""The field test of --memory on runtimes that collect garbage."""

import http.client
import json
import os
import re
import shutil
import signal
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from programs import WORKLOADS
from recording import Comparison, Recording, free_port, is_listening, percent

RECORD = "./stackwire record --memory -o trace.json --"


def report(run: Recording, flags: str) -> dict[str, Any]:
    return dict(json.loads(run.run(f"./stackwire report --json {flags} trace.json")))


def load_shop(run: Recording, prefix: str, end: Callable[[Callable[[str], None]], None]) -> None:
    port = free_port()

    def get(path: str) -> None:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        connection.request("GET", path)
        connection.getresponse().read()
        connection.close()

    with run.start(f"{prefix} leaky_shop.cjs {port}", run.folder / "program.log") as process:
        while process.poll() is None and not is_listening(port):
            time.sleep(0.1)
        for _ in range(4000):
            for path in ("/login", "/search", "/page"):
                get(path)
        end(get)


def add_heap_nodes(node: dict[str, Any], totals: Counter[str]) -> int:
    size: int = node["selfSize"] + sum(add_heap_nodes(each, totals) for each in node["children"])
    totals[node["callFrame"]["functionName"]] += size
    return size


def express_leak(run: Recording) -> Comparison:
    """The service is ended by SIGINT, as Ctrl-C would end it."""
    run.environment["NODE_PATH"] = str(run.express_modules())
    shutil.copy(WORKLOADS / "leaky_shop.cjs", run.folder)

    load_shop(run, "node --heap-prof --heap-prof-name=shop.heapprofile", lambda get: get("/quit"))
    theirs: Counter[str] = Counter()
    add_heap_nodes(json.loads((run.folder / "shop.heapprofile").read_text())["head"], theirs)
    load_shop(
        run,
        # The shell hides the status of a program that a signal has ended.
        f"{RECORD} sh -c 'node \"$@\"; true' sh",
        lambda _: os.kill(int((run.folder / "server.pid").read_text()), signal.SIGINT),
    )
    run.report = report(run, "--metric cpu")
    if any(each["code"] == "heap_not_collected" for each in run.report["diagnostics"]):
        raise RuntimeError("the signal has ended the service before its last collection")
    ours: Counter[str] = Counter()
    for row in report(run, "--metric inuse_space")["functions"]:
        ours[row["name"]] += row["total"]

    handlers = ["openSession", "rememberSearch", "renderPage"]
    for name in handlers:
        # The standard error of each side is the root of the bytes times the sampling interval.
        error = ((ours[name] + theirs[name] + 2**20) * 2**19) ** 0.5
        if abs(ours[name] - theirs[name]) > 4 * error:
            raise RuntimeError(f"{name} holds {ours[name]} bytes, but {theirs[name]} by V8")
    return Comparison(
        f"leaked by {handlers[0]}",
        percent(ours[handlers[0]], sum(ours[name] for name in handlers)),
        percent(theirs[handlers[0]], sum(theirs[name] for name in handlers)),
        "--heap-prof",
        tolerance=12,
    )


def javac_allocations(run: Recording) -> Comparison:
    """Epsilon never collects, so the heap in use at the exit is all that was allocated."""
    for i in range(300):
        methods = "".join(
            f"int m{j}(List<String> words) {{ return words.stream().map(w -> w + {j})"
            ".mapToInt(String::length).sum(); }\n"
            for j in range(10)
        )
        run.write(f"src/C{i}.java", f"import java.util.List;\nclass C{i} {{\n{methods}}}\n")
    run.write("sources", "".join(f"src/C{i}.java\n" for i in range(300)))
    epsilon = "-J-XX:+UnlockExperimentalVMOptions -J-XX:+UseEpsilonGC -J-Xmx2g -J-Xlog:gc"
    used = re.findall(r"(\d+)M \([\d.]+%\) used", run.run(f"javac {epsilon} -d plain @sources"))
    run.run(f"{RECORD} javac -d recorded @sources")
    run.report = report(run, "--metric cpu")
    # What the JVM itself takes from malloc has no class.
    classes = report(run, "--metric alloc_space --group-by label:class")["groups"]
    ours = sum(row["self"] for row in classes if not row["name"].startswith("("))
    return Comparison(
        f"allocated, of {used[-1]} MiB",
        percent(ours, int(used[-1]) << 20),
        100,
        "the Epsilon collector",
        tolerance=12,
    )


RUNTIME_MEMORY: list[Callable[[Recording], Comparison]] = [express_leak, javac_allocations]
