"""The loop optimizer."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from . import _native


@dataclass(frozen=True)
class Optimized:
    """What `optimize` gives."""

    code: str
    """The output. For C, it is the input with fast code in front of each region."""
    report: str
    """What was done to each region and why not more, for people."""
    regions: list[dict[str, Any]]
    """The same for programs, as `polyloom opt --report json` has it."""


def optimize(
    source: str,
    *,
    name: str = "input.c",
    emit: Literal["c", "rust", "llvm", "ast", "tree", "dot", "deps", "scop", "jscop"] = "c",
    target: Literal["native", "x86-64-v2", "x86-64-v3", "x86-64-v4", "neon"] = "native",
    cflags: Sequence[str] = (),
    auto: bool = False,
    parallel: bool = False,
    reassociate: bool = False,
    contract: bool = False,
    tile_sizes: Sequence[int] = (),
) -> Optimized:
    """Optimizes the loops of a C text, as `polyloom opt` does with the options of the same names.

    `$CC` preprocesses it with `cflags`, which should be those of the build. `name` is what messages call it.
    A region that cannot be optimized stays as written, and the report says why.
    """
    request: dict[str, object] = {
        "name": name,
        "emit": emit,
        "target": target,
        "cflags": cflags,
        "tile_sizes": tile_sizes,
    }
    request |= {"auto": auto, "parallel": parallel, "reassociate": reassociate, "contract": contract}
    code, report, as_json = _native.optimize(source, request)
    return Optimized(code, report, json.loads(as_json)["regions"])
