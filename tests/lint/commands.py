"""The compiler's commands of a CMake build folder, and a way to run checks on every core."""

import json
import os
import shlex
import subprocess
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from includes import ROOT

Job = TypeVar("Job")


@dataclass(frozen=True)
class Source:
    path: Path
    target: str
    flags: tuple[str, ...]


def sources_of(build: Path) -> list[Source]:
    """The project's own files in a build that is configured without unity."""
    sources = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path, words = Path(entry["file"]), shlex.split(entry["command"])
        output = words.index("-o")
        target = next(part for part in Path(words[output + 1]).parts if part.endswith(".dir"))
        flags = (*words[1:output], "-Wno-unknown-warning-option", "-Wno-unknown-attributes")
        if path.is_relative_to(ROOT) and not path.is_relative_to(build):
            sources[path] = Source(path, target.removesuffix(".dir"), flags)
    return list(sources.values())


def complaints_of(*command: str | Path) -> str:
    """Runs a command, and returns its output if it failed, or an empty string."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return f"{done.stdout}{done.stderr}exit status {done.returncode}\n" if done.returncode else ""


def run_all(check: Callable[[Job], str], jobs: Iterable[Job]) -> bool:
    """Prints each job's complaints, and says whether there were none."""
    passed = True
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for complaints in pool.map(check, jobs):
            print(complaints, end="", flush=True)
            passed &= not complaints
    return passed
