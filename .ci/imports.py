#!/usr/bin/env python3
"""Fails if sibling modules of a crate import each other, directly or through others.

A path counts for the module that defines its item, whatever re-exports it. Tests do not count.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

CRATES = [
    "presburger",
    "schedule-tree",
    "astgen",
    "scheduling",
    "optimizer",
    "scop",
    "backend",
    "polyloom",
    "macros",
    "python",
    "xtask",
]

Name = tuple[str, ...]


def expanded(tree: str) -> Iterator[str]:
    """The paths in the tree of a `use`."""
    while group := re.search(r"((?:\w+::)*)\{([^{}]*)\}", tree):
        items = [group[1] + item.strip() for item in group[2].split(",") if item.strip()]
        tree = tree[: group.start()] + ",".join(items) + tree[group.end() :]
    return (path.split(" as ")[0].strip() for path in tree.split(","))


class Crate:
    def __init__(self, source: Path) -> None:
        self.modules: dict[Name, str] = {}
        for file in source.rglob("*.rs"):
            parts = file.relative_to(source).with_suffix("").parts
            if "tests" not in parts:
                code = re.sub(r"//.*", "", file.read_text())
                self.modules[tuple(part for part in parts if part not in ("lib", "main", "mod"))] = code
        self.exports = {
            (*module, target[-1]): target
            for module, code in self.modules.items()
            for tree in re.findall(r"\bpub(?:\([^)]*\))? use ([^;]*);", code)
            for path in expanded(tree)
            if (target := self.absolute(module, path))
        }

    def absolute(self, module: Name, path: str) -> Name | None:
        """A path from the crate's root, unless it leads out of the crate."""
        first, *rest = path.split("::")
        if first == "crate":
            return tuple(rest)
        if first in ("self", "super"):
            parent = module if first == "self" else module[:-1]
            return self.absolute(parent, "::".join(rest)) if rest[:1] == ["super"] else (*parent, *rest)
        return (*module, first, *rest) if (*module, first) in self.modules else None

    def home(self, name: Name) -> Name:
        """The module that defines an item."""
        depth = max(depth for depth in range(len(name) + 1) if name[:depth] in self.modules)
        export = self.exports.get(name[: depth + 1]) if depth < len(name) else None
        return self.home(export) if export else name[:depth]

    def imports(self) -> dict[str, set[str]]:
        """For each module, the siblings of which it or a module in it uses something."""
        graph = defaultdict(set)
        for module, code in self.modules.items():
            paths = [path for tree in re.findall(r"\buse ([^;<]*);", code) for path in expanded(tree)]
            paths += re.findall(r"(?<!in )\b(?:crate|super)(?:::\w+)+", re.sub(r"\buse [^;]*;", "", code))
            for name in filter(None, (self.absolute(module, path) for path in paths)):
                used = self.home(name)
                for depth, (ours, theirs) in enumerate(zip(module, used, strict=False), 1):
                    if ours != theirs:
                        graph["::".join(module[:depth])].add("::".join(used[:depth]))
                        break
        return graph


def main() -> None:
    circles = []
    for crate in sys.argv[1:] or CRATES:
        try:
            TopologicalSorter(Crate(Path(__file__).parent.parent / crate / "src").imports()).prepare()
        except CycleError as error:
            circles.append(f"{crate}: {' uses '.join(reversed(error.args[1]))}")
    sys.exit("\n".join(circles) or None)


if __name__ == "__main__":
    main()
