"""What all values promise: copies, pickles, hashes, big integers, conversions and errors."""

import copy
import gc
import pickle
import weakref
from fractions import Fraction

import pytest
from operands import Operands

import polyloom as isl
from polyloom import dim_type

TREE = '{ domain: "[n] -> { S[i, j] : 0 <= i, j < n }", child: { schedule: "[{ S[i, j] -> [(i)] }, { S[i, j] -> [(j)] }]" } }'
DERIVED = """
    s.space, m.wrap().space, w.space, p.space, s.space.to_local_space(), s.sample_point(), isl.Set.empty(s.space).sample_point(),
    s.add_dims(PARAM, 2), s.set_dim_name(SET, 0, "a.b c'"), s.set_tuple_name("min"), isl.BasicSet.empty(b.space),
    isl.UnionSet.empty(p.space), isl.Constraint.inequality_from_aff(a), isl.Constraint.eq_from_names(m.space, {"k": 1}),
    isl.Id("x"), isl.Val("infty"), a.scale_down_val(3), s.dim_max(0), isl.PwAff.empty(a.space), pma.to_multi_pw_aff(),
    upma.as_multi_union_pw_aff(), upma.as_multi_union_pw_aff().drop_dims(OUT, 0, 1), isl.MultiVal("{ [1/2, 3] }"),
    isl.MultiId("{ [x, y] }"), s.get_basic_set_list(), isl.IdList("(a, b)"), s.card(), um.card(),
    isl.QPolynomial.from_aff(a) ** 2, isl.PwQPolynomial("[n] -> { [i] -> i^2 : 0 <= i <= n }").bound(isl.fold.max)[0],
    tree, tree.get_root().child(0).band_tile([4, 4]).child(0).insert_mark("points"), isl.ScheduleConstraints.on_domain(us),
    isl.UnionAccessInfo.from_sink(um).set_schedule(tree), isl.AstBuild.alloc(ctx).node_from_schedule(tree), ctx,
    isl.UnionSet.empty(p.space).card(), um.card().bound(isl.fold.min)[0], isl.UnionSet.empty(p.space).card().bound(isl.fold.max)[0],
    isl.Map("[n] -> { [x] -> [0:x] }").set_tuple_name(IN, "a b").card().intersect_domain("{ : }").add_dims(PARAM, 1),
    isl.Map("[n] -> { [0:3] -> [0:n] }").set_dim_name(PARAM, 0, "a b").card().bound(isl.fold.max)[0],
    m.preimage_domain_multi_aff("[n] -> { S[n, 2] }"), f.add_dims(PARAM, 2).project_out(PARAM, 0, 1),
"""


def values(seed):
    operands = Operands(isl, seed)
    operands["tree"] = isl.Schedule(TREE)
    return [operands[name] for name in operands.texts] + eval(f"[{DERIVED}]", operands)


@pytest.mark.parametrize("seed", range(3))
def test_copies_and_pickles_are_equal_and_hash_alike(seed):
    for value in values(seed):
        for twin in (copy.copy(value), copy.deepcopy(value), pickle.loads(pickle.dumps(value))):
            assert type(twin) is type(value)
            assert twin == value
            assert hash(twin) == hash(value)
            if hasattr(value, "get_var_names"):
                assert all(twin.get_var_names(kind) == value.get_var_names(kind) for kind in (1, 2, 3))


REWRITTEN = """
    (s, (s - s2) | (s & s2)), (s, s.make_disjoint()), (s, s.complement().complement()), (b, b.to_set()), (s, s.to_union_set()),
    (s, s.align_params("[x, m] -> { : }")), (s, s.set_dim_name(SET, 0, "x")), (p, p.complement().complement()),
    (us, us | (t - t)), (m, m.reverse().reverse().coalesce()), (um, (um - um2) | (um & um2)), (s - s, s2 - s2),
    (a, a % 3 + 3 * (a // 3)), (a, a.to_union_pw_aff()), (pa, pa.min(pa2) + pa.max(pa2) - pa2 if pa.domain() == pa2.domain() else pa),
    (ma, ma.to_pw_multi_aff()), (pma, pma.as_map().as_pw_multi_aff()), (a, a.align_params("[x, m] -> { : }")),
    (f.card(), (f | f).card()), (q, 2 * q - q), (v, v.to_fraction()), (v.floor(), int(v.floor())),
"""


@pytest.mark.parametrize("seed", range(8))
def test_hashes_ignore_how_a_value_is_written(seed):
    for a, b in eval(f"[{REWRITTEN}]", Operands(isl, seed)):
        assert a == b
        assert hash(a) == hash(b)


def test_the_deepest_trees_compare_and_pickle():
    node = isl.ScheduleNode.from_domain("{ A[]; B[]; C[] }").child(0).insert_sequence(["{ A[] }", "{ B[]; C[] }"])
    node = node.grandchild(1, 0).insert_set(["{ C[] }", "{ B[] }"]).grandchild(0, 0)
    for _ in range(245):
        node = node.insert_mark("m")
    twin = pickle.loads(pickle.dumps(node))
    assert (str(twin), twin) == (str(node), node)
    assert twin != node.delete().insert_mark("other")


def test_hashes_tell_usual_values_apart():
    boxes = [isl.Set(f"[n] -> {{ [i] : {low} <= i < n - {gap} }}") for low in range(10) for gap in range(10)]
    conditions = [isl.Set(f"[n] -> {{ : n < {k} }}") for k in range(100)]
    functions = [isl.Aff(f"{{ [i] -> [i + {k}] }}") for k in range(100)]
    assert len({hash(value) for value in boxes + conditions + functions}) == 300


def test_plain_equality_sees_the_names_that_hashes_cannot():
    line = isl.Set("[n] -> { [i] : i < n }")
    assert line.plain_is_equal("[n] -> { [i] : i < n }")
    assert not line.plain_is_equal("[n] -> { [j] : j < n }")
    assert not line.plain_is_equal("[n, m] -> { [i] : i < n }")


def test_values_of_other_kinds_are_unequal():
    assert len({isl.Set("{ [0] }"), isl.Map("{ [] -> [0] }"), isl.Aff("{ [0] }"), isl.Val(0), "{ [0] }", None}) == 6


def test_integers_of_any_size():
    big = 7**6000
    line = isl.Set("{ [i] : i >= 0 }").upper_bound_val(dim_type.set, 0, big)
    assert line.dim_max_val(0).to_python() == big
    assert line.neg().dim_min_val(0) == -big
    assert line.count_val() == big + 1
    assert isl.Val(str(isl.Val(big))) == big
    assert (isl.Aff("{ [1] }") * Fraction(1, big)).get_denominator_val() == big


class Statement:
    pass


def test_identifiers_carry_objects():
    statement = Statement()
    instances = isl.Set("{ [i] : 0 <= i < 4 }").set_tuple_id(isl.Id("S", statement))
    assert instances.identity().range().get_tuple_id().user is statement
    assert instances.get_tuple_id() == isl.Id("S", statement) != isl.Id("S", Statement())
    with pytest.raises(isl.Error, match="user data"):
        instances.intersect("{ S[0] }")

    twin, twins_statement = pickle.loads(pickle.dumps((instances, statement)))
    assert twin.get_tuple_id().user is twins_statement

    weak = weakref.ref(statement)
    del statement, instances
    gc.collect()
    assert weak() is None


@pytest.mark.parametrize("user", [12345, 0.5, "text", (1, 2), Statement()])
def test_a_pickle_keeps_an_identifier_one(user):
    function = isl.PwAff("[n] -> { [i] -> [n] : 0 <= i < n }").set_dim_id(dim_type.param, 0, isl.Id("n", user))
    values = (function, isl.PwQPolynomial.from_pw_aff(function).bound(isl.fold.max)[0], function.domain())
    twins = pickle.loads(pickle.dumps(values))
    assert list(map(str, twins)) == list(map(str, values))
    [id] = {id for twin in twins for id in twin.get_var_ids(dim_type.param)}
    assert type(id.user) is type(user)


def test_operands_convert():
    digits = isl.BasicSet("{ [i] : 0 <= i <= 9 }")
    assert type(digits & "{ [i] : i > 3 }") is isl.BasicSet
    assert type(digits & "{ [i] : i < 2 or i > 7 }") is isl.Set
    assert type(digits | "{ [0]; T[] }") is isl.UnionSet
    assert isl.Set.union(digits, digits) == digits
    assert digits.fix_val(dim_type.set, 0, isl.Val(3)) == digits.fix_val(dim_type.set, 0, "3") == isl.Set("{ [3] }")
    assert isl.Val(2) * isl.Aff("{ [i] -> [i] }") == isl.Aff("{ [i] -> [2i] }")


@pytest.mark.parametrize(
    ("expression", "error", "cause"),
    [
        ("isl.Set('{ [i] : i < n }')", isl.Error, "1:13: unknown identifier `n`"),
        ("s & '{ S[i, j] : i < }'", isl.Error, "1:17"),
        ("s & t", isl.Error, "do not match"),
        ("isl.Set('{ [i] : i < 0 }').lexmin()", isl.Error, "unbounded"),
        ("s.project_out(SET, 1, 5)", isl.Error, "no dimension at position 5"),
        ("s.get_dim_name(SET, -1)", isl.Error, "-1 is no position"),
        ("s.add_dims(PARAM, 10**9)", isl.Error, "4096 dimensions"),
        ("s.set_dim_name(PARAM, 0, 'm')", isl.Error, "distinct names"),
        ("s.fix_val(SET, 0, '1/2')", isl.Error, "1/2 is not an integer"),
        ("s.fix_val(SET, 0, isl.Val('infty'))", isl.Error, "infty"),
        ("a.get_coefficient_val(IN, 2)", isl.Error, "position 2"),
        ("a // 0", isl.Error, "divisor is zero"),
        ("a.scale_down_val(isl.Val('infty'))", isl.Error, "infty"),
        ("isl.Val('1 2')", isl.Error, "no number"),
        ("s.project_onto_map(PARAM, 0, 1)", isl.Error, "kind param"),
        ("s.dim_has_lower_bound(IN, 0)", isl.Error, "kind in_"),
        ("ma.set_tuple_name(PARAM, 'X')", isl.Error, "are tuples"),
        ("m.set_tuple_name(PARAM, 'X')", isl.Error, "are tuples"),
        ("q.add_dims(OUT, 1)", isl.Error, "not to its outputs"),
        ("m.fixed_power_val(2)", isl.Error, "does not have the tuples"),
        ("(root := isl.ScheduleNode.from_domain(us)).get_ancestor_child_position(root)", isl.Error, "no ancestor"),
        ("isl.Val('1/0')", isl.Error, "no number"),
        ("(s - s).sample_point().get_coordinate_val(SET, 0)", isl.Error, "void"),
        ("s.intersect_params(t)", isl.Error, "do not match"),
        ("s & m", TypeError, "`intersect` does not take"),
        ("s.fix_val(SET, 0, 1.5)", TypeError, "float"),
        ("s.coefficients()", AttributeError, "coefficients"),
        ("isl.Mat", AttributeError, "Mat"),
    ],
)
def test_errors_name_their_cause(expression, error, cause):
    with pytest.raises(error, match=cause):
        eval(expression, Operands(isl, 0))


def test_boxes():
    box = isl.Map("{ [i] -> [j] : i <= j < i + 4 }").get_range_simple_fixed_box_hull()
    assert (box.get_offset(), box.get_size()) == (isl.MultiAff("{ [i] -> [i] }"), isl.MultiVal("{ [4] }"))
    assert not isl.Set("{ [i] : i > 0 }").get_simple_fixed_box_hull().is_valid()


def test_polynomials_are_the_sums_of_their_terms():
    for _, polynomial in isl.Set("[n] -> { [i, j] : 0 <= 2j <= i < n }").card().get_pieces():
        total = 0
        for term in polynomial.get_terms():
            product = term.get_coefficient_val() * isl.QPolynomial.var_on_domain(
                "[n] -> { : }", dim_type.param, 0
            ) ** term.get_exp(dim_type.param, 0)
            for floor in range(term.dim(dim_type.div)):
                product *= isl.QPolynomial.from_aff(term.get_div(floor).floor()) ** term.get_exp(dim_type.div, floor)
            total += product
        assert total == polynomial
