#!/usr/bin/env python3
"""The instructions of one call of each kernel, as written and with the attribute, counted by Callgrind.

Usage: bench/rust/instructions.py [SIZE ...], after `cargo build --release` in bench/rust.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM = Path(__file__).parent / "target/release/bench-rust"
CALL = re.compile(r"^cfn=bench_rust::(written|optimized)::(\w+)\ncalls=1 .*\n\S+ (\d+)$", re.MULTILINE)


def counts(size: str) -> dict[tuple[str, str], int]:
    """By the module and the name of the kernel."""
    with tempfile.NamedTemporaryFile("r") as profile:
        options = ["--quiet", "--tool=callgrind", "--compress-strings=no", f"--callgrind-out-file={profile.name}"]
        subprocess.run(["valgrind", *options, PROGRAM, "--once", size], check=True)
        return {(call[1], call[2]): int(call[3]) for call in CALL.finditer(profile.read())}


def main() -> None:
    columns = {size: counts(size) for size in sys.argv[1:] or ["3", "4", "8"]}
    print("| kernel |" + "".join(f" as written at {size} | added |" for size in columns))
    print("|---|" + "--:|--:|" * len(columns))
    for name in sorted({name for column in columns.values() for _, name in column}):
        pairs = [(column["written", name], column["optimized", name]) for column in columns.values()]
        print(f"| `{name}` |" + "".join(f" {written} | {optimized - written:+} |" for written, optimized in pairs))


if __name__ == "__main__":
    main()
