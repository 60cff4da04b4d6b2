"""tidy.py BUILD [REGEX]: runs clang-tidy on the source files.

Most of its time goes into library headers, so it is given all the files of a target at once.
Where these do not compile together, it is given each half of them, and so on.
"""

import re
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from commands import Source, complaints_of, run_all, sources_of
from includes import ROOT


def tidy(sources: list[Source]) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        unit.write("".join(f'#include "{source.path}"\n' for source in sources))
        unit.flush()
        complaints = complaints_of(
            *("clang-tidy-19", "--quiet", f"--config-file={ROOT / '.clang-tidy'}"),
            *(unit.name if len(sources) > 1 else str(sources[0].path), "--", *sources[0].flags),
        )
    if len(sources) > 1 and "[clang-diagnostic-error]" in complaints:
        return tidy(sources[: len(sources) // 2]) + tidy(sources[len(sources) // 2 :])
    return complaints


def main(build: Path, pattern: str) -> int:
    targets = defaultdict(list)
    for source in sources_of(build):
        if re.search(pattern, str(source.path)):
            targets[source.target].append(source)
    return 0 if run_all(tidy, sorted(targets.values(), key=len, reverse=True)) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), "".join(sys.argv[2:])))
