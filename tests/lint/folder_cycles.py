"""Fails if the includes between the product's folders form a cycle, and prints that cycle."""

import sys
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

from includes import ROOT, direct_includes


def edges(includer: Path, included: Path) -> set[tuple[Path, Path]]:
    """The dependency between two folders, and that between the siblings which hold them."""
    if includer == included:
        return set()
    found = {(includer, included)}
    for depth, (ours, theirs) in enumerate(zip(includer.parts, included.parts, strict=False)):
        if ours != theirs:
            found.add((Path(*includer.parts[: depth + 1]), Path(*included.parts[: depth + 1])))
            break
    return found


def main() -> int:
    reasons: dict[Path, dict[Path, str]] = defaultdict(dict)
    for top in ("profile", "protocol", "server"):
        for file in sorted((ROOT / top).rglob("*")):
            if file.suffix not in (".cpp", ".h"):
                continue
            for header in direct_includes(file)[0]:
                source, target = file.relative_to(ROOT), header.relative_to(ROOT)
                for user, used in edges(source.parent, target.parent):
                    reasons[user][used] = f"{source} includes {target}"
    try:
        TopologicalSorter(reasons).prepare()
    except CycleError as error:
        print("These folders depend on each other in a cycle:")
        for used, user in pairwise(error.args[1]):
            print(f"  {user} -> {used}: {reasons[user][used]}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
