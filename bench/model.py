#!/usr/bin/env python3
"""Sets the cost model's estimates against measured times, for each recipe at each size.

A program names its arguments in an `// args:` line, and lists sizes in `// shapes:` and `// bench:` lines.
Each cell of the table is a speedup over the source: estimated/measured. `chosen` is what the versions
give together, and is marked if it is more than 10% behind the best recipe.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

ROUNDS = 3
# Seconds in which a call and a clock differ by chance.
SLACK = 15e-9


def header(program: Path, key: str) -> list[str]:
    return " ".join(re.findall(rf"(?m)^// {key}: (.*)$", program.read_text(errors="replace"))).split()


class Builds:
    """The builds of one program, by recipe."""

    def __init__(self, options: argparse.Namespace, program: Path, folder: Path) -> None:
        self.options, self.program, self.folder = options, program, folder
        self.compiler = [options.cc, *options.flags.split(), "-I", str(options.include)]

    def optimize(self, name: str, arguments: list[str]) -> list[str]:
        """Writes the C file of that name, and returns the notes of its report."""
        command = [self.options.bin, "opt", self.program, "-o", self.folder / f"{name}.c", "--report", "json"]
        env = {**os.environ, "CC": " ".join(self.compiler)}
        report = subprocess.run([*command, *arguments], env=env, capture_output=True, check=True).stderr
        return [note["message"] for region in json.loads(report)["regions"] for note in region["notes"]]

    def executable(self, name: str) -> Path:
        path = self.folder / name
        if not path.exists():
            if name not in ("source", "chosen"):
                self.optimize(name, ["--recipe", name])
            source = self.program if name == "source" else path.with_suffix(".c")
            subprocess.run([*self.compiler, str(source), "-o", str(path), "-lm"], check=True)
        return path

    def seconds(self, name: str, size: str) -> float:
        command = [str(self.executable(name)), *size.split(",")]
        env = {**os.environ, "KERNEL_SECONDS": "0.01"}
        stderr = subprocess.run(command, env=env, capture_output=True, text=True, check=True).stderr
        return sum(map(float, re.findall(r"time_s=(\S+)", stderr)))


def measure(builds: Builds) -> list[bool]:
    """Prints a row for each size. Returns whether the choice was within 10% of the best."""
    names, sizes = header(builds.program, "args"), header(builds.program, "shapes") + header(builds.program, "bench")
    points = [",".join(f"{n}={v}" for n, v in zip(names, size.split(","), strict=True)) for size in sizes]
    notes = builds.optimize("chosen", [f"--at={point}" for point in points])
    hits = []
    for size, point in zip(sizes, points, strict=True):
        note = next(note for note in notes if note.startswith(f"estimated cycles at {point}:"))
        cycles = {name: float(count) for name, count in re.findall(r"`([\w-]+)` (\d+)", note)} or {"source": 1}
        rounds = [{name: builds.seconds(name, size) for name in [*cycles, "chosen"]} for _ in range(ROUNDS)]
        best = {name: min(times[name] for times in rounds) for name in rounds[0]}
        hits.append(best["chosen"] <= 1.1 * min(best.values()) + SLACK)
        speedup = {name: best["source"] / seconds for name, seconds in best.items()}
        cells = [f"{n} {cycles['source'] / c:.1f}/{speedup[n]:.1f}" for n, c in cycles.items() if n != "source"]
        rate = f"{cycles['source'] / best['source'] / 1e9:.1f} cycles/ns"
        print(f"{builds.program.stem} {size}: {rate}; chosen {speedup['chosen']:.2f}{'' if hits[-1] else '!'};", *cells)
    return hits


def main() -> None:
    here = Path(__file__).parent / "kernels"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", type=Path, default=sorted(here.glob("*/*.c")))
    parser.add_argument("--bin", default="target/release/polyloom")
    parser.add_argument("--cc", default="gcc")
    parser.add_argument("--flags", default="-O3 -march=native", help="write --flags=-O2")
    parser.add_argument("--include", type=Path, default=here, help="the folder of harness.h")
    options = parser.parse_args()
    hits = []
    for program in filter(lambda program: header(program, "bench"), options.programs):
        with tempfile.TemporaryDirectory() as folder:
            hits += measure(Builds(options, program, Path(folder)))
    print(f"{sum(hits)} of {len(hits)} choices are within 10% of the best recipe")


if __name__ == "__main__":
    main()
