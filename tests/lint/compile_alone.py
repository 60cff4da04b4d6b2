"""compile_alone.py BUILD [REGEX]: checks that each source file compiles with its own includes.

Nearly all the time would go into parsing the same library headers for each file, so those are
precompiled. A file is only given precompiled headers that it includes anyway, so a missing
include is still an error.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

from commands import Source, complaints_of, run_all, sources_of
from includes import library_headers

COMPILER = "clang++-19"
# The slowest to parse come first.
SLOW_LIBRARIES = (
    *("boost/beast", "boost/asio", "CLI/", "gmock/", "gtest/", "nlohmann/json.hpp", "simdjson"),
    *("boost/unordered", "chrono"),
)
FEWEST_FILES_WORTH_PRECOMPILING = 3


def groups_of(sources: list[Source]) -> list[list[Source]]:
    """Puts files together that use the same slow libraries, or at least the slowest of them."""
    groups: list[list[Source]] = []
    for most_libraries in range(len(SLOW_LIBRARIES), -1, -1):
        alike = defaultdict(list)
        for source in sources:
            headers = " ".join(library_headers(source.path))
            slow = [library for library in SLOW_LIBRARIES if library in headers]
            alike[tuple(slow[:most_libraries])].append(source)
        sources = []
        for group in alike.values():
            if len(group) >= FEWEST_FILES_WORTH_PRECOMPILING or most_libraries == 0:
                groups.append(group)
            else:
                sources += group
    return groups


def check(group: list[Source], header: Path) -> str:
    shared = frozenset.intersection(*(library_headers(source.path) for source in group))
    header.write_text("".join(f"#include <{name}>\n" for name in sorted(shared)))
    precompiled = header.with_suffix(".pch")
    common = [COMPILER, "-w", "-O0", "-fPIC"]
    complaints = complaints_of(
        *(common[0], *group[0].flags, *common[1:]),
        *("-fpch-instantiate-templates", "-x", "c++-header", str(header), "-o", str(precompiled)),
    )
    for source in group:
        complaints += complaints_of(
            *(common[0], *source.flags, *common[1:], "-fsyntax-only", str(source.path)),
            *("-include-pch", str(precompiled), "-Xclang", "-fno-validate-pch"),
        )
    precompiled.unlink(missing_ok=True)
    return complaints


def main(build: Path, pattern: str) -> int:
    sources = [source for source in sources_of(build) if re.search(pattern, str(source.path))]
    groups = sorted(groups_of(sources), key=len, reverse=True)
    passed = run_all(lambda job: check(job[1], build / f"shared_{job[0]}.h"), enumerate(groups))
    print(f"{len(sources)} files were compiled alone{'' if passed else ', and some failed'}.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), "".join(sys.argv[2:])))
