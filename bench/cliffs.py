#!/usr/bin/env python3
"""Random inputs on which parametric integer programming can blow up, timed against isl.

`cargo xtask bench cliffs` builds the peers and runs this. Without them, it prints the inputs.
"""

import argparse
import re
import subprocess
from collections.abc import Callable
from random import Random
from statistics import geometric_mean


def combination(random: Random, names: str, largest: int) -> str:
    return " + ".join([f"{random.randint(-largest, largest)}*{name}" for name in names] + [str(random.randint(-9, 9))])


def wedge(random: Random) -> str:
    """A thin cone in two unknowns, whose apex has a large denominator."""
    steep, flat = random.randint(5, 40), random.randint(10, 150)
    a, b = random.choice([(1, 1), (1, 1), (2, 3), (5, 2), (3, 7)])
    return f"lexmin({{ [i] -> [x, y] : {steep}y <= {a}x + {random.randint(0, 3)} and {flat}y >= i - {b}x }});"


def polytope(random: Random) -> str:
    """A box with oblique cuts."""
    inputs, outputs = "ij"[: random.randint(1, 2)], "xyz"[: random.randint(2, 3)]
    cuts = " and ".join(f"{combination(random, inputs + outputs, 9)} >= 0" for _ in range(random.randint(2, 3)))
    unknowns = ", ".join(outputs)
    return f"lexmin({{ [{', '.join(inputs)}] -> [{unknowns}] : {cuts} and 0 <= {unknowns} <= 100 }});"


def lattice(random: Random) -> str:
    """An open cone, cut down to the points with certain remainders."""
    cuts = " and ".join(f"{combination(random, 'mxyz', 40)} >= 0" for _ in range(2))
    exact, loose = (f"({combination(random, 'nmxyz', 35)}) mod {random.randint(3, 16)}" for _ in range(2))
    return f"lexmin({{ [n, m] -> [x, y, z] : 0 <= x, y, z and {cuts} and {exact} = 0 and {loose} <= 1 }});"


def floors(random: Random) -> str:
    """The inverse of an access with quotients and remainders."""

    def subscript() -> str:
        inner, divisor = combination(random, "xy", 4), random.choice([2, 3, 4, 5, 8, 16, 32])
        rounded = random.choice([f"floor(({inner})/{divisor})", f"(({inner}) mod {divisor})"])
        return f"{rounded} + {combination(random, random.choice(['x', 'y', '']), 2)}"

    element = "ij"[: random.randint(1, 2)]
    access = " and ".join(f"{name} = {subscript()}" for name in element)
    return f"lexmax([n] -> {{ [{', '.join(element)}] -> [x, y] : {access} and 0 <= x, y < n }});"


def layout(random: Random) -> str:
    """The inverse of a convolution, stored as a matrix by its diagonals."""
    size, taps, filters, channels = (random.randint(2, most) for most in (10, 5, 4, 3))
    side = size + taps - 1
    rows, columns = (1 << (length - 1).bit_length() for length in (filters * size**2, channels * side**2))
    return (
        f"lexmax({{ [d, lane] -> [f, c, a, b] : exists y, x, row, column : row = {size**2}f + {size}y + x"
        f" and column = {side**2}c + {side}y + {side}a + x + b and 0 <= y, x < {size} and 0 <= a, b < {taps}"
        f" and 0 <= f < {filters} and 0 <= c < {channels} and 0 <= d < {rows} and 0 <= lane < {max(rows, columns)}"
        f" and (row - column + d) mod {rows} = 0 and (lane - column + d) mod {max(rows, columns)} = 0 }});"
    )


def strides(random: Random) -> str:
    """Dataflow in a strided loop that writes through a remainder."""
    step, modulus = random.randint(1, 4), random.choice([2, 3, 4, 8, 16, 32])
    domain = f"i mod {step} = {random.randrange(step)} and 0 <= i <= n + m and 0 <= j <= m"
    write = f"{combination(random, 'ij', 3)} + (({combination(random, 'ij', 2)}) mod {modulus})"
    order = random.choice(["i, j", "-i, j", "j, i", "i + j, j"])
    return (
        f'{{ sink: "[n, m] -> {{ S[i, j] -> A[{combination(random, "ij", 3)}] : {domain} }}",'
        f' must_source: "[n, m] -> {{ S[i, j] -> A[{write}] : {domain} }}",'
        f' schedule_map: "{{ S[i, j] -> [{order}] }}" }}'
    )


FAMILIES: list[tuple[Callable[[Random], str], str]] = [
    (wedge, "calc"),
    (polytope, "calc"),
    (lattice, "calc"),
    (floors, "calc"),
    (layout, "calc"),
    (strides, "flow"),
]


def seconds(program: str, command: str, text: str, limit: float) -> float:
    """The time of one answer, or `limit` if there is none by then."""
    try:
        run = subprocess.run(
            [program, command, "--time", "-"], input=text, capture_output=True, text=True, timeout=limit, check=False
        )
    except subprocess.TimeoutExpired:
        return limit
    time = re.search(r"^time_ns=(\d+)$", run.stderr, re.MULTILINE)
    return int(time[1]) / 1e9 if time else limit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--polyloom", default="target/release/polyloom", metavar="PATH")
    parser.add_argument("--peers", nargs=2, metavar=("SETS", "TREES"), help="the programs of bench/isl")
    parser.add_argument("--count", type=int, default=40, help="inputs of each family")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--limit", type=float, default=5, metavar="SECONDS")
    options = parser.parse_args()

    if options.peers:
        print("| family | no answer: ours, isl | isl's time over ours, geometric mean | worst |\n|---|---|---|---|")
    for family, command in FAMILIES:
        texts = [family(Random(f"{options.seed} {index}")) for index in range(options.count)]
        if not options.peers:
            print("\n".join(texts))
            continue
        ours, isl = (
            [seconds(program, command, text, options.limit) for text in texts]
            for program in (options.polyloom, options.peers[command == "flow"])
        )
        ratios = [theirs / own for own, theirs in zip(ours, isl, strict=True)]
        unanswered = f"{ours.count(options.limit)}, {isl.count(options.limit)}"
        print(f"| `{family.__name__}` | {unanswered} | {geometric_mean(ratios):.1f} | {min(ratios):.2f} |", flush=True)


if __name__ == "__main__":
    main()
