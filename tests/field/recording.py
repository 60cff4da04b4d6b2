"""Runs a program under stackwire as an ordinary user, and reads the result."""

import contextlib
import json
import os
import re
import shlex
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

AS_USER = (
    ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if os.geteuid() == 0 else []
)
TIMEOUT_SECONDS = 300
Stacks = list[tuple[list[str], int]]


@dataclass
class Comparison:
    """One figure, in percent, as stackwire and as an independent source give it."""

    what: str
    ours: float
    theirs: float
    source: str
    tolerance: float = 6

    def agrees(self) -> bool:
        return abs(self.ours - self.theirs) <= self.tolerance


def percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0


def folded_stacks(text: str) -> Stacks:
    rows = re.findall(r"^([^#].*) (\d+)$", text, re.MULTILINE)
    return [(names.split(";"), int(count)) for names, count in rows]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Recording:
    """The recording of one program, in a folder that has a copy of stackwire."""

    def __init__(self, folder: Path, tools: Path) -> None:
        self.folder = folder
        self.tools = tools
        self.environment = {
            "PATH": f"/usr/bin:/bin:{os.environ['PATH']}",
            "HOME": str(folder),
            "LANG": "C.UTF-8",
        }
        self.printed = ""
        self.report: dict[str, Any] = {}
        self.stacks: Stacks = []

    def conda(self, package: str, *companions: str) -> Path:
        """The folder of a package from conda-forge, which is installed if it is missing."""
        prefix = self.tools / package
        if not prefix.exists():
            create = ["micromamba", "create", "-qy", "--always-copy", "-c", "conda-forge"]
            subprocess.run([*create, "-p", str(prefix), package, *companions], check=True)
        return prefix

    def express_modules(self) -> Path:
        """A node_modules folder with Express, which is installed if it is missing."""
        prefix = self.tools / "express"
        if not prefix.exists():
            install = ["npm", "install", "--silent", "--prefix", str(prefix), "express@5"]
            subprocess.run(install, check=True)
        return prefix / "node_modules"

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    @contextlib.contextmanager
    def start(self, command: str, log: Path) -> Iterator["subprocess.Popen[bytes]"]:
        with (
            log.open("wb") as output,
            (self.folder / "errors.log").open("ab") as errors,
            subprocess.Popen(
                [*AS_USER, *shlex.split(command)],
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                start_new_session=True,
            ) as process,
        ):
            try:
                yield process
                process.wait(TIMEOUT_SECONDS)
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
        if process.returncode != 0:
            said = log.read_text(errors="replace") + (self.folder / "errors.log").read_text(
                errors="replace"
            )
            raise RuntimeError(f"{command} gave {process.returncode}: {said[-600:]}")

    def run(self, command: str) -> str:
        log = self.folder / "run.log"
        with self.start(command, log):
            pass
        return log.read_text(errors="replace")

    @contextlib.contextmanager
    def recording(
        self, command: str, with_perf: bool = False
    ) -> Iterator["subprocess.Popen[bytes]"]:
        """With `with_perf`, Linux perf samples the same run."""
        perf = "perf record -q -N -e cpu-clock:u -F 997 -o perf.data -- " if with_perf else ""
        record = f"{perf}./stackwire record -o trace.json -- {command}"
        with self.start(record, self.folder / "program.log") as process:
            yield process
        self.printed = (self.folder / "errors.log").read_text(errors="replace")
        self.report = json.loads(self.run("./stackwire report --json trace.json"))
        folded = self.run("./stackwire convert trace.json --format folded -o -")
        self.stacks = folded_stacks(folded)

    def record(self, command: str, with_perf: bool = False) -> str:
        """Records a command to its end, and returns its output."""
        with self.recording(command, with_perf):
            pass
        return (self.folder / "program.log").read_text(errors="replace")

    @contextlib.contextmanager
    def serving(
        self, command: str, port: int, pid_file: str, with_perf: bool = False
    ) -> Iterator[None]:
        """Records a server while the caller puts load on it. SIGINT must end the server."""
        pid_path = self.folder / pid_file
        with self.recording(command, with_perf) as process:
            deadline = time.monotonic() + 60
            while not (pid_path.exists() and is_listening(port)):
                if process.poll() is not None or time.monotonic() > deadline:
                    errors = (self.folder / "errors.log").read_text(errors="replace")
                    raise RuntimeError(f"{command} did not start: {errors[-600:]}")
                time.sleep(0.1)
            try:
                yield
            finally:
                os.kill(int(pid_path.read_text().split()[0]), signal.SIGINT)

    def weight(self, pattern: str = ".*") -> int:
        """The weight of the stacks that have a function which matches."""
        matches = re.compile(pattern).fullmatch
        return sum(count for names, count in self.stacks if any(map(matches, names)))

    def compare_library_with_perf(self, program: str, library: str) -> Comparison:
        """The share of a library in the time that the program spends outside the kernel."""
        text = self.run("perf report -i perf.data --stdio -n --sort comm,dso")
        rows = re.findall(rf"^ +[\d.]+% +(\d+) +{program} +(\S+)", text, re.MULTILINE)
        theirs = percent(
            sum(int(count) for count, name in rows if name.startswith(library)),
            sum(int(count) for count, _ in rows),
        )
        native = [
            row
            for row in self.report["functions"]
            if row.get("library", "[kernel]") not in ("", "[kernel]")
        ]
        ours = percent(
            sum(row["self"] for row in native if row["library"].startswith(library)),
            sum(row["self"] for row in native),
        )
        return Comparison(f"self time in {library}", ours, theirs, "perf")


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
