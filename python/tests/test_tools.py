"""Pictures, the optimizer and the command."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import polyloom as isl

PRODUCT = """
void product(int n, double c[restrict n][n], double a[restrict n][n], double b[restrict n][n]) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * b[k][j];
#pragma endscop
}
"""
COMMAND = Path(sys.executable).with_name("polyloom")


def elements(svg, tag):
    return list(ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}" + tag))


def count_points(svg):
    """The places of the grid that hold no point get smaller dots."""
    radii = [float(circle.get("r")) for circle in elements(svg, "circle")]
    return radii.count(max(radii))


def test_sets_and_dependences_draw_themselves():
    triangle = isl.Set("[n] -> { [i, j] : 0 <= j <= i < n }")
    assert count_points(triangle._repr_svg_()) == 36
    assert count_points(triangle.plot({"n": 4})) == 10
    assert "n = 12" in triangle.intersect_params("[n] -> { : n = 12 }")._repr_svg_()
    dependences = isl.UnionMap("{ S[i, j] -> S[i + 1, j] : 0 <= i, j < 3 }")._repr_svg_()
    assert count_points(dependences) == 12
    assert "maps to" in dependences


@pytest.mark.parametrize("text", ["{ [0:3] }", "{ [i, j] : i > j }", "{ [0:999, 0:3] }", "{ S[0, 0]; T[0, 0] }", "{ }"])
def test_other_sets_show_their_text(text):
    assert isl.UnionSet(text)._repr_svg_() is None


def test_trees_draw_themselves():
    node = isl.ScheduleNode.from_domain("{ S[i] : 0 <= i < 4 }").child(0)
    node = node.insert_partial_schedule("[{ S[i] -> [(i)] }]").insert_mark("<b>&")
    labels = [text.text for text in elements(node.get_schedule()._repr_svg_(), "text")]
    assert [label.split()[0] for label in labels] == ["domain", "mark", "band", "{"]
    assert labels[1] == "mark <b>&"
    assert [box.get("stroke-width") for box in elements(node._repr_svg_(), "rect")] == [None, "2.5", None]


def assert_multiplies(library):
    a, b = np.random.default_rng(0).integers(-9, 9, (2, 150, 150)).astype(float)
    c = np.zeros_like(a)
    ctypes.CDLL(str(library)).product(150, *(ctypes.c_void_p(array.ctypes.data) for array in (c, a, b)))
    np.testing.assert_array_equal(c, a @ b)


def test_optimized_c_computes_the_same(tmp_path):
    result = isl.optimize(PRODUCT, name="product.c", cflags=["-O2"])
    assert [(region["function"], region["status"]) for region in result.regions] == [("product", "optimized")]
    assert "product.c" in result.report
    command = ["cc", "-O1", "-shared", "-fPIC", "-x", "c", "-", "-o", tmp_path / "product.so"]
    subprocess.run(command, input=result.code, text=True, check=True)
    assert_multiplies(tmp_path / "product.so")


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ('#include "absent.h"', {}, "absent.h"),
        (PRODUCT, {"target": "z80"}, "z80"),
        (PRODUCT, {"emit": "cobol"}, "cobol"),
    ],
)
def test_the_optimizer_names_what_it_refuses(source, options, cause):
    with pytest.raises(isl.Error, match=cause):
        isl.optimize(source, **options)


def test_the_command_gives_output_and_status():
    calculated = subprocess.run(
        [COMMAND, "calc", "-"], input="card({ [0:9] });", capture_output=True, text=True, check=True
    )
    assert "10" in calculated.stdout
    failed = subprocess.run(
        [sys.executable, "-m", "polyloom", "opt", "absent.c"], capture_output=True, text=True, check=False
    )
    assert failed.returncode == 1
    assert "absent.c" in failed.stderr


def test_the_command_wraps_a_compiler(tmp_path):
    """The wrapper starts itself again, and must not import from the folder of the build."""
    (tmp_path / "product.c").write_text(PRODUCT)
    (tmp_path / "polyloom.py").write_text("raise SystemExit(7)")
    command = [COMMAND, "cc", "-O2", "-fPIC", "-c", "product.c"]
    environment = {**os.environ, "POLYLOOM_FLAGS": "--report json"}
    built = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
    assert '"optimized"' in built.stderr
    subprocess.run(["cc", "-shared", "product.o", "-o", "product.so"], cwd=tmp_path, check=True)
    assert_multiplies(tmp_path / "product.so")
