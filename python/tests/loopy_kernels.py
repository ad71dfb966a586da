"""Has loopy generate C for three kernels, and compares what that C computes with NumPy.

Usage: loopy_kernels.py islpy|polyloom [--time ROUNDS].  With --time it only prints each kernel's best seconds.
"""

import ctypes
import os
import subprocess
import sys
import tempfile
import time

os.environ["LOOPY_NO_CACHE"] = "1"
if sys.argv[1] == "polyloom":
    import alias_islpy  # noqa: F401

import loopy as lp
import numpy as np


def kernel(domain, instructions, arrays, sizes):
    arguments = [lp.GlobalArg(name, np.float64, shape=shape) for name, shape in arrays.items()]
    arguments += [lp.ValueArg(name, np.int32) for name in sizes]
    assumptions = " and ".join(f"{name} >= 3" for name in sizes)
    return lp.make_kernel(
        domain, instructions, arguments, assumptions=assumptions, target=lp.CTarget(), lang_version=(2018, 2)
    )


def tiled_product():
    arrays = {"a": "n, l", "b": "l, m", "out": "n, m"}
    domain = "{ [i, j, k] : 0 <= i < n and 0 <= j < m and 0 <= k < l }"
    result = kernel(domain, "out[i, j] = sum(k, a[i, k] * b[k, j])", arrays, "nml")
    for name, size in (("i", 8), ("j", 16), ("k", 4)):
        result = lp.split_iname(result, name, size)
    result = lp.add_prefetch(
        result, "a", ["k_inner"], fetch_outer_inames="i_outer,j_outer,i_inner,j_inner,k_outer", default_tag=None
    )
    return lp.prioritize_loops(result, "i_outer,j_outer,i_inner,j_inner")


def stencil():
    update = "out[i, j] = a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1] - 4 * a[i, j]"
    result = kernel("{ [i, j] : 1 <= i < n - 1 and 1 <= j < m - 1 }", update, {"a": "n, m", "out": "n, m"}, "nm")
    result = lp.split_iname(result, "i", 4)
    result = lp.split_iname(result, "j", 8, slabs=(1, 1))
    return lp.prioritize_loops(result, "i_outer,j_outer,i_inner,j_inner")


def reduction():
    result = kernel("{ [i, j] : 0 <= j <= i < n }", "out[i] = sum(j, a[i, j])", {"a": "n, n", "out": "n"}, "n")
    return lp.split_iname(result, "j", 4, inner_tag="unr")


def cases(n, m, k):
    """For each kernel: its inputs, its sizes and the expected output. Small integers keep sums exact."""
    random = np.random.default_rng(n).integers
    a, b, grid, square = (random(-9, 10, shape).astype(float) for shape in ((n, k), (k, m), (n, m), (n, n)))
    laplacian = np.zeros((n, m))
    laplacian[1:-1, 1:-1] = grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:] - 4 * grid[1:-1, 1:-1]
    return {
        tiled_product: ([a, b], [n, m, k], a @ b),
        stencil: ([grid], [n, m], laplacian),
        reduction: ([square], [n], np.tril(square).sum(axis=1)),
    }


def generate(make):
    return lp.generate_code_v2(make()).device_code()


def check(make):
    with tempfile.TemporaryDirectory() as folder:
        library = os.path.join(folder, "kernel.so")
        command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", library]
        subprocess.run(command, input=generate(make), text=True, check=True)
        function = ctypes.CDLL(library).loopy_kernel
    for shape in ((3, 3, 3), (8, 16, 4), (21, 37, 10), (33, 18, 17)):
        inputs, sizes, expected = cases(*shape)[make]
        out = np.zeros_like(expected)
        function(*(ctypes.c_void_p(array.ctypes.data) for array in (*inputs, out)), *sizes)
        np.testing.assert_array_equal(out, expected)


def seconds(make):
    start = time.process_time()
    generate(make)
    return time.process_time() - start


for make in (tiled_product, stencil, reduction):
    if "--time" in sys.argv:
        print(make.__name__, min(seconds(make) for _ in range(int(sys.argv[-1]))))
    else:
        check(make)
        print(make.__name__, "is right with", sys.modules["islpy"].__name__)
