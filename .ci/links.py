#!/usr/bin/env python3
"""Fails if the manual links to a file or a heading that is missing, or names a path outside the repository."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"(?m)^#+ (.*)$", page.read_text())
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def faults(page: Path) -> Iterator[str]:
    text = page.read_text()
    for path in re.findall(r"(?<![\w./])\.\./[\w./-]+", text):
        if not (page.parent / path).resolve().is_relative_to(ROOT) or not (page.parent / path).exists():
            yield f"{path} is not in the repository"
    prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`|^    [^\n]*", "", text)
    for path, anchor in re.findall(r"\]\((?!\w+://)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"the link to {path}#{anchor} leads nowhere"


def main() -> None:
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
    sys.exit("\n".join(f"{page.relative_to(ROOT)}: {fault}" for page in pages for fault in faults(page)) or None)


if __name__ == "__main__":
    main()
