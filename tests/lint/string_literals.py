"""Fails if a C++ string names a command-line flag in the library, or splices JSON by hand."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from includes import ROOT

# Comments, numbers and characters are matched too, so that a quote in one starts no string.
TOKEN = re.compile(
    r"//[^\n]*|/\*.*?\*/|\b\d[\w']*|'(?:\\.|[^'\\])*'"
    r'|R"(?P<end>\w*)\((?P<raw>.*?)\)(?P=end)"|"(?P<plain>(?:\\.|[^"\\])*)"',
    re.DOTALL,
)
FLAG = re.compile(r"(?<![\w-])--[a-z]")
JSON_KEY = re.compile(r'"[\w${}]+\\?":')

MAY_HOLD_JSON = {
    # These files write something for each sample or call tree node, where the library is too slow.
    "profile/formats/cpuprofile/call_frames.cpp",
    "profile/formats/cpuprofile/writer.cpp",
    "profile/formats/perfetto/perfetto.cpp",
    "profile/formats/trace/chunk_writer.cpp",
    # These files write no JSON. They recognise V8's own layout of a cpuprofile or a heap snapshot.
    "profile/formats/cpuprofile/sample_lists.cpp",
    "profile/formats/format_errors.cpp",
    # This file holds a JavaScript program.
    "server/sources/cdp/profiler_session.cpp",
}


def literals(file: Path) -> Iterator[tuple[int, str]]:
    """The line and the content of each string literal."""
    source = file.read_text(encoding="utf-8")
    for token in TOKEN.finditer(source):
        if text := token["raw"] or token["plain"]:
            yield source.count("\n", 0, token.start()) + 1, text


def faults(file: Path) -> Iterator[str]:
    name = file.relative_to(ROOT)
    for line, text in literals(file):
        if name.parts[0] != "server" and FLAG.search(text):
            yield f"{name}:{line}: names a flag. Put the advice in the command line's advice.cpp."
        if str(name) not in MAY_HOLD_JSON and JSON_KEY.search(text):
            yield f"{name}:{line}: splices JSON. Use profile/render/json_writer.h."


def main() -> int:
    found = [
        fault
        for top in ("profile", "protocol", "server")
        for file in sorted((ROOT / top).rglob("*"))
        if file.suffix in (".cpp", ".h")
        for fault in faults(file)
    ]
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
