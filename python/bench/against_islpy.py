"""polyloom against islpy, called from Python: the compilers' set operations, and loopy's code generation.

Usage: against_islpy.py [ROUNDS].  It needs islpy, loopy, and polyloom from `pip install ./python`.
"""

import gc
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import islpy

import polyloom

HERE = Path(__file__).resolve().parent
CALLS = HERE.parents[1] / "bench/sets/compiler.calc"
ON_ONE_SPACE = {"complement", "project_out", "dim_min_val", "dim_max_val"}
FREE_IN_FORM = {"gist", "affine_hull", "simple_hull", "convex_hull", "sample_point"}


def split_call(line: str) -> tuple[str, list[str]]:
    """The name and the operands of `name(a, b);`."""
    name, _, rest = line.partition("(")
    operands, depth, start = [], 0, 0
    for position, character in enumerate(rest):
        depth += (character in "([{") - (character in ")]}")
        if (character == "," and depth == 0) or depth < 0:
            operands.append(rest[start:position].strip())
            start = position + 1
        if depth < 0:
            break
    return name, operands


def class_of(text: str) -> str:
    """What an operand is read as."""
    if "{" not in text:
        return "int"
    try:
        polyloom.UnionSet(text)
    except polyloom.Error:
        return "UnionMap"
    return "UnionSet"


def prepare(isl: ModuleType, name: str, texts: list[str], classes: list[str]) -> tuple[Callable[..., Any], list[Any]]:
    """The method and fresh operands, since either library may remember what it found out about one."""
    if name in ON_ONE_SPACE:
        classes = [kind.removeprefix("Union") for kind in classes]
    elif name == "intersect_params":
        classes = [classes[0], "Set"]
    elif name.endswith(("_domain", "_range")) and name.startswith("intersect"):
        classes = ["UnionMap", "UnionSet"]
    elif (
        name in ("apply_range", "apply_domain", "reverse", "domain", "range", "deltas")
        or name != "apply"
        and "UnionMap" in classes
    ):
        classes = ["UnionMap"] * len(classes)
    receiver, *others = (
        int(text) if kind == "int" else getattr(isl, kind)(text) for text, kind in zip(texts, classes, strict=True)
    )
    if name == "project_out":
        others.insert(0, isl.dim_type.set)
    renamed = {"convex_hull": "polyhedral_hull", "lex_lt": f"lex_lt_union_{classes[0][-3:].lower()}"}
    return getattr(receiver, renamed.get(name, name)), others


def agree(ours: Any, theirs: Any) -> bool:
    """Whether two exact results are the same."""
    if isinstance(theirs, bool | islpy.Val):
        return str(ours) == str(theirs)
    return theirs.is_equal(type(theirs)(str(ours)))


def time_sets(rounds: int) -> None:
    """Each call counts with its best time, and with at least a microsecond."""
    times: dict[str, list[tuple[int, int]]] = defaultdict(list)
    gc.disable()
    for line in CALLS.read_text().splitlines():
        if line.startswith("#"):
            continue
        name, texts = split_call(line)
        classes = [class_of(text) for text in texts]
        best, results = {polyloom: sys.maxsize, islpy: sys.maxsize}, {}
        for _ in range(rounds):
            for isl, least in best.items():
                method, operands = prepare(isl, name, texts, classes)
                start = time.perf_counter_ns()
                result = method(*operands)
                best[isl] = min(least, max(1000, time.perf_counter_ns() - start))
                results[isl] = result
                del result
        if name not in FREE_IN_FORM and not agree(results[polyloom], results[islpy]):
            sys.exit(f"the results differ for {line}")
        times[name].append((best[polyloom], best[islpy]))
    gc.enable()

    print("| operation | calls | polyloom, ms | islpy, ms | islpy's time over ours, in total | geometric mean |")
    print("|---|---|---|---|---|---|")
    by_cost = sorted(times.items(), key=lambda entry: -sum(theirs for _, theirs in entry[1]))
    everything = [pair for pairs in times.values() for pair in pairs]
    for name, pairs in [("all", everything), *by_cost[:6]]:
        ours, theirs = (sum(side) / 1e6 for side in zip(*pairs, strict=True))
        mean = statistics.geometric_mean(b / a for a, b in pairs)
        print(f"| {name} | {len(pairs)} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.1f} | {mean:.1f} |")


def time_loopy(rounds: int) -> None:
    """From `make_kernel` to the C text, with loopy's caches on disk turned off."""

    def seconds(library: str) -> dict[str, float]:
        command = [sys.executable, str(HERE.parent / "tests/loopy_kernels.py"), library, "--time", str(rounds)]
        lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
        return {name: float(value) for name, value in map(str.split, lines)}

    ours, theirs = seconds("polyloom"), seconds("islpy")
    print("\n| loopy's kernel | polyloom, ms | islpy, ms |\n|---|---|---|")
    for name, own in ours.items():
        print(f"| {name} | {1000 * own:.0f} | {1000 * theirs[name]:.0f} |")


if __name__ == "__main__":
    ROUNDS = int(sys.argv[1]) if len(sys.argv) > 1 else 5
    print(f"polyloom {polyloom.VERSION_TEXT}, islpy {islpy.VERSION_TEXT}\n")
    time_sets(ROUNDS)
    time_loopy(ROUNDS)
