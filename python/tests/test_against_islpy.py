"""The same expressions with both libraries. `POLYLOOM_SEEDS=100` tries more operands."""

import os
from pathlib import Path

import islpy
import pytest
from judge import assert_same
from operands import Operands

import polyloom

SEEDS = range(int(os.environ.get("POLYLOOM_SEEDS", "8")))
LINES = Path(__file__).with_name("expressions.txt").read_text().splitlines()

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.mark.parametrize("expression", [line for line in LINES if line and not line.startswith("#")])
def test_expression(expression):
    compared, refusal = 0, None
    for seed in SEEDS:
        try:
            theirs = eval(expression, Operands(islpy, seed))
        except islpy.Error as error:
            refusal = error
            continue
        assert_same(eval(expression, Operands(polyloom, seed)), theirs)
        compared += 1
    assert compared, refusal


def test_the_judge_tells_results_apart():
    for name in Operands(polyloom, 0).texts:
        if not name.endswith("2"):
            ours, theirs = ([Operands(isl, seed)[name] for seed in range(4)] for isl in (polyloom, islpy))
            assert_same(ours, theirs)
            with pytest.raises(AssertionError):
                assert_same(ours, theirs[::-1])


@pytest.mark.parametrize("seed", SEEDS)
def test_counts_are_those_of_enumeration(seed):
    count, theirs = Operands(polyloom, seed)["s"].card(), Operands(islpy, seed)["s"]
    for n, m in ((0, 3), (4, 2), (9, 11)):
        points = []
        theirs.intersect_params(islpy.Set(f"[n, m] -> {{ : n = {n} and m = {m} }}")).foreach_point(points.append)
        assert count.eval_with_dict({"n": n, "m": m}) == len(points)


@pytest.mark.parametrize("seed", SEEDS)
def test_dataflow(seed):
    def flow(isl):
        order = isl.UnionMap("{ S[i, j] -> [i, 0, j]; U[i] -> [i, 1, 0] }")
        domain = Operands(isl, seed)["us"]
        reads = isl.UnionMap(f"{{ S[i, j] -> A[i + {seed % 3} - j]; U[i] -> A[i] }}").intersect_domain(domain)
        writes = isl.UnionMap("{ S[i, j] -> A[j] }").intersect_domain(domain)
        maybe = isl.UnionMap("{ U[i] -> A[i + 1] }").intersect_domain(domain)
        info = isl.UnionAccessInfo.from_sink(reads).set_must_source(writes).set_may_source(maybe)
        found = info.set_schedule_map(order).compute_flow()
        results = [found.get_must_dependence(), found.get_may_dependence(), found.get_full_may_dependence()]
        return [*results, found.get_must_no_source(), found.get_may_no_source()]

    assert_same(flow(polyloom), flow(islpy))
