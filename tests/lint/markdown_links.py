"""Fails if a relative link in the Markdown, or a page that the code mentions, does not exist."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from includes import ROOT


def prose(page: Path) -> str:
    """The text of a page without its code blocks."""
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def anchors(page: Path) -> set[str]:
    """The anchors that GitHub makes from the page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> Iterator[str]:
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists():
            yield f"{link}: there is no such file"
        elif anchor and anchor not in anchors(target):
            yield f"{link}: there is no such heading"


def broken_mentions(file: Path) -> Iterator[str]:
    for name in re.findall(r"(?<![\w/])docs/[\w/-]+\.md", file.read_text(errors="replace")):
        if not (ROOT / name).exists():
            yield f"{name}: there is no such file"


def main() -> int:
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    status = 0
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
        file = ROOT / name
        if file.is_file():
            for fault in broken_links(file) if file.suffix == ".md" else broken_mentions(file):
                print(f"{name}: {fault}")
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
