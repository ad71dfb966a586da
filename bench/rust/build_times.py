#!/usr/bin/env python3
"""The seconds that the attribute adds to the release build of each kernel.

Usage: bench/rust/build_times.py [PART_OF_A_NAME [OPTIONS]], after `cargo build --release` in bench/rust.
With OPTIONS for the attribute, such as `report`, it also prints the compiler's messages.
"""

import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
DEPENDENCIES = HERE / "target/release/deps"
PRELUDE = """use ndarray::Array2;
pub struct Layer { pub width: usize, pub units: usize, pub weights: Vec<f32>, pub biases: Vec<f32> }
"""


def newest(pattern: str) -> Path:
    return max(DEPENDENCIES.glob(pattern), key=lambda path: path.stat().st_mtime)


def build(text: str, is_quiet: bool) -> tuple[float, float]:
    """The seconds that pass, and those of all threads together."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "kernel.rs")
        source.write_text(PRELUDE + text)
        start, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(
            ["rustc", "--edition=2024", "--crate-type=lib", "-Copt-level=3", "-Aunused", f"-L{DEPENDENCIES}"]
            + [f"--extern=polyloom_macros={newest('libpolyloom_macros-*.so')}"]
            + [f"--extern=ndarray={newest('libndarray-*.rlib')}", f"--out-dir={folder}", str(source)]
            + ["-Awarnings"] * is_quiet,
            check=True,
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.monotonic() - start, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    wanted, options = (sys.argv[1:] + ["", ""])[:2]
    print("| kernel | added seconds | added CPU seconds |\n|---|--:|--:|")
    for kernel in re.finditer(r"^pub fn (\w+).*?^}", (HERE / "src/kernels.rs").read_text(), re.DOTALL | re.MULTILINE):
        if wanted in kernel[1]:
            written = build(kernel[0], True)
            optimized = build(f"#[polyloom_macros::optimize({options})] {kernel[0]}", not options)
            print(f"| `{kernel[1]}` | {optimized[0] - written[0]:.1f} | {optimized[1] - written[1]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
