"""What each C++ file of the project includes, read from its text."""

import re
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PUBLIC_HEADERS = ROOT / "server/embed/include"
DIRECTIVE = re.compile(r'^#\s*(?:(if)|(endif)|include\s*(["<])([^">]+))', re.MULTILINE)


@cache
def direct_includes(file: Path) -> tuple[frozenset[Path], frozenset[str]]:
    """The project's headers that `file` names, and the libraries' that it names outside any #if."""
    own, libraries, depth = set(), set(), 0
    for opens, closes, quote, name in DIRECTIVE.findall(file.read_text()):
        depth += bool(opens) - bool(closes)
        if not name:
            continue
        places = [ROOT / name, PUBLIC_HEADERS / name] + [file.parent / name] * (quote == '"')
        if found := next((place for place in places if place.is_file()), None):
            own.add(found)
        elif depth == 0 and quote == "<":
            libraries.add(name)
    return frozenset(own), frozenset(libraries)


@cache
def library_headers(file: Path) -> frozenset[str]:
    """The libraries' headers that `file` includes, itself or through the project's headers."""
    own, libraries = direct_includes(file)
    return libraries.union(*map(library_headers, own))
