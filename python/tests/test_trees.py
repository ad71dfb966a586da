"""Schedule trees, the scheduler and loop generation. islpy's trees and loops are the judge."""

import ctypes
import subprocess

import islpy
import pytest
from judge import assert_same
from operands import Operands

import polyloom

TREE = """
domain: "[n] -> { S[i, j] : 0 <= j <= i < n; T[i] : 0 <= i < n }"
child:
  schedule: "[{ S[i, j] -> [(i)]; T[i] -> [(i)] }]"
  child:
    sequence:
    - filter: "{ S[i, j] }"
      child: { schedule: "[{ S[i, j] -> [(j)] }, { S[i, j] -> [(i - j)] }]", permutable: 1 }
    - filter: "{ T[i] }"
"""

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def names(isl):
    tree = isl.Schedule(TREE)
    outer = tree.get_root().child(0)
    return {"isl": isl, "tree": tree, "outer": outer, "band": outer.child(0).child(0).child(0)}


def evaluate(isl, expr, values):
    if expr.get_type() == isl.ast_expr_type.int:
        return expr.get_val().to_python()
    if expr.get_type() == isl.ast_expr_type.id:
        return values[expr.get_id().get_name()]
    a, *rest = (evaluate(isl, expr.get_op_arg(k), values) for k in range(expr.get_op_n_arg()))
    b = rest[0] if rest else 0
    name = expr.get_op_type().name
    if name in ("div", "pdiv_q", "fdiv_q", "pdiv_r", "zdiv_r"):
        return a % b if name.endswith("_r") else a // b
    if name in ("select", "cond"):
        return b if a else rest[1]
    results = {"minus": -a, "add": a + b, "sub": a - b, "mul": a * b, "min": min(a, a, *rest), "max": max(a, a, *rest)}
    results |= {"eq": a == b, "le": a <= b, "lt": a < b, "ge": a >= b, "gt": a > b}
    results |= {"and_": a and b, "and_then": a and b, "or_": a or b, "or_else": a or b}
    return results[name]


def trace(isl, node, values):
    """The calls that the code makes, through the interface that both libraries have."""
    match node.get_type().name:
        case "block":
            children = node.block_get_children()
            for position in range(children.n_ast_node()):
                yield from trace(isl, children.get_at(position), values)
        case "for_":
            counter = node.for_get_iterator().get_id().get_name()
            values = {**values, counter: evaluate(isl, node.for_get_init(), values)}
            while evaluate(isl, node.for_get_cond(), values):
                yield from trace(isl, node.for_get_body(), values)
                values[counter] += evaluate(isl, node.for_get_inc(), values)
        case "if_":
            if evaluate(isl, node.if_get_cond(), values):
                yield from trace(isl, node.if_get_then_node(), values)
            elif node.if_has_else_node():
                yield from trace(isl, node.if_get_else_node(), values)
        case "mark":
            yield from trace(isl, node.mark_get_node(), values)
        case "user":
            call = node.user_get_expr()
            arguments = [evaluate(isl, call.get_op_arg(k), values) for k in range(1, call.get_op_n_arg())]
            yield (call.get_op_arg(0).get_id().get_name(), *arguments)


def build(isl):
    return isl.AstBuild.from_context(isl.Set("{ : }"))


@pytest.mark.parametrize(
    "expression",
    [
        "band.get_type(), band.get_parent_type(), outer.child(0).n_children(), band.get_tree_depth(), band.get_schedule_depth()",
        "band.parent().has_next_sibling(), band.parent().next_sibling().filter_get_filter(), band.parent().get_child_position()",
        "band.get_shared_ancestor(band.parent().next_sibling()).get_type(), band.child(0).has_children(), band.ancestor(3).get_type()",
        "band.band_n_member(), band.band_get_permutable(), band.band_member_set_coincident(1, 1).band_member_get_coincident(1)",
        "band.get_domain(), band.band_get_partial_schedule(), band.band_get_partial_schedule_union_map(), tree.get_domain()",
        "band.get_prefix_schedule_relation(), band.get_prefix_schedule_multi_union_pw_aff().intersect_domain(band.get_domain())",
        "band.band_tile(isl.MultiVal('{ [4, 3] }')).child(0).band_get_partial_schedule()",
        "band.band_set_ast_build_options(isl.UnionSet('{ atomic[1]; isolate[[i] -> [j, k]] : j > 2 }')).band_get_ast_build_options()",
        "band.insert_mark(isl.Id('m')).mark_get_id().name, tree.get_map().intersect_domain(tree.get_domain())",
    ],
)
def test_questions(expression):
    assert_same(eval(expression, names(polyloom)), eval(expression, names(islpy)))


@pytest.mark.parametrize(
    "edit",
    [
        "band",
        "band.band_tile(isl.MultiVal('{ [4, 3] }')).band_split(1)",
        "band.band_scale(isl.MultiVal('{ [-3, 1] }'))",
        "band.band_shift(isl.MultiUnionPwAff('[{ S[i, j] -> [(-2j)] }, { S[i, j] -> [(0)] }]'))",
        "band.insert_partial_schedule(isl.MultiUnionPwAff('[{ S[i, j] -> [(j mod 3)] }]')).band_member_set_ast_loop_type(0, isl.ast_loop_type.unroll)",
        "band.insert_sequence(isl.UnionSet('{ S[i, j] : j > 2 }').to_list().add(isl.UnionSet('{ S[i, j] : j <= 2 }')))",
        "band.order_before(isl.UnionSet('{ S[i, i] }'))",
        "band.graft_after(isl.ScheduleNode.from_extension(isl.UnionMap('{ [i] -> X[i, k] : 0 <= k < 2 }')).child(0).insert_partial_schedule(isl.MultiUnionPwAff('[{ X[i, k] -> [(-k)] }]')).parent())",
        "outer.graft_before(isl.ScheduleNode.from_domain(isl.UnionSet('{ X[] }')))",
        "tree.sequence(isl.Schedule.from_domain(isl.UnionSet('{ X[] }'))).get_root()",
        "tree.intersect_domain(isl.UnionSet('{ S[i, j] : j mod 2 = 0 }')).get_root()",
        "outer.map_descendant_bottom_up(lambda node: node.band_scale(isl.MultiVal('{ [-1] }')) if node.get_tree_depth() == 1 else node)",
    ],
)
def test_edited_trees_run_alike(edit):
    def calls(isl):
        scope = names(isl)
        return list(trace(isl, build(isl).node_from_schedule(eval(edit, scope).get_schedule()), {"n": 9}))

    assert calls(polyloom) == calls(islpy) != []


def seeded_times(isl, seed):
    times = f"{{ S[i, j] -> [floor((i + j)/{seed % 3 + 1}), {seed % 2 * 2 - 1}j, i]; U[k] -> [2k, 99, 0] }}"
    return isl.UnionMap(times).intersect_domain(Operands(isl, seed)["us"])


SIZES = {"n": 7, "m": 5}


@pytest.mark.parametrize("seed", range(8))
def test_maps_run_alike_and_the_printed_c_does_too(seed, tmp_path):
    ours, theirs = (build(isl).node_from_schedule_map(seeded_times(isl, seed)) for isl in (polyloom, islpy))
    expected = list(trace(islpy, theirs, SIZES))
    assert list(trace(polyloom, ours, SIZES)) == expected

    macros = ours.print_macros(polyloom.Printer.to_str(ours.get_ctx())).get_str()
    source = f"{macros}void run(int n, int m, void S(int, int), void U(int)) {{\n{ours.to_C_str()}}}"
    library = tmp_path / "loops.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", library], input=source, text=True, check=True)
    calls, number = [], ctypes.c_int
    s = ctypes.CFUNCTYPE(None, number, number)(lambda i, j: calls.append(("S", i, j)))
    u = ctypes.CFUNCTYPE(None, number)(lambda k: calls.append(("U", k)))
    ctypes.CDLL(str(library)).run(*SIZES.values(), s, u)
    assert calls == expected


@pytest.mark.parametrize("seed", range(8))
def test_a_callback_writes_subscripts_in_the_counters(seed):
    isl = polyloom
    accesses = isl.UnionPwMultiAff("[n] -> { S[i, j] -> A[(i + n) mod 4, j]; U[k] -> A[0, floor(k/2)] }")

    def at_each_domain(node, here):
        instance = isl.Map.from_union_map(here.get_schedule()).reverse().as_pw_multi_aff()
        access = accesses.pullback_union_pw_multi_aff(instance).as_pw_multi_aff()
        return isl.AstNode.user_from_expr(here.call_from_pw_multi_aff(access))

    hooked, _ = build(isl).set_iterators(isl.IdList("(x, y)")).set_at_each_domain(at_each_domain)
    plain = trace(islpy, build(islpy).node_from_schedule_map(seeded_times(islpy, seed)), SIZES)
    expected = [("A", (i + 7) % 4, *j) if j else ("A", 0, i // 2) for _, i, *j in plain]
    assert list(trace(isl, hooked.node_from_schedule_map(seeded_times(isl, seed)), SIZES)) == expected


def test_callbacks_find_and_print_parallel_loops():
    isl = polyloom
    dependences = isl.UnionMap("{ S[i, j] -> S[i + 1, j] }")

    def before_each_for(here):
        times = here.get_schedule()
        distances = dependences.apply_domain(times).apply_range(times).deltas().as_set()
        for outer in range(distances.n_dim() - 1):
            distances = distances.fix_dim_si(outer, 0)
        return isl.Id("loop", distances == distances.fix_dim_si(distances.n_dim() - 1, 0))

    def print_for(printer, options, node):
        if node.get_annotation().user:
            printer = printer.start_line().print_str("#pragma omp parallel for").end_line()
        return node.for_print(printer, options)

    hooked, _ = build(isl).set_before_each_for(before_each_for)
    loops = hooked.node_from_schedule_map("[c0] -> { S[i, j] -> [i, j] : 0 <= i, j < c0 }")
    options, _ = isl.AstPrintOptions.alloc(isl.DEFAULT_CONTEXT).set_print_for(print_for)
    assert loops.print_(isl.Printer.to_str(isl.DEFAULT_CONTEXT), options).get_str() == (
        "for (int c_0 = 0; c_0 < c0; c_0 += 1)\n"
        "  #pragma omp parallel for\n"
        "  for (int c_1 = 0; c_1 < c0; c_1 += 1)\n"
        "    S(c_0, c_1);\n"
    )


def test_the_scheduler_skews_a_stencil_into_a_permutable_band():
    domain = "[n] -> { S[t, i] : 0 <= t, i < n }"
    dependences = polyloom.UnionMap("{ S[t, i] -> S[t + 1, j] : i - 1 <= j <= i + 1 }")
    dependences = dependences.intersect_domain(domain).intersect_range(domain)
    problem = polyloom.ScheduleConstraints.on_domain(domain).set_validity(dependences).set_proximity(dependences)
    assert polyloom.ScheduleConstraints(str(problem)) == problem
    band = problem.compute_schedule().get_root().child(0)
    assert band.band_get_permutable()
    times = islpy.UnionMap(str(band.band_get_partial_schedule_union_map()))
    distances = islpy.UnionMap(str(dependences)).apply_domain(times).apply_range(times).deltas()
    assert distances.is_subset(islpy.UnionSet("{ [a, b] : a >= 0 and b >= 0 and a + b > 0 }"))


def test_a_counter_hides_no_parameter_of_the_context():
    def at_call(node, build):
        assert build.get_schedule().domain() == polyloom.UnionSet("[c0] -> { S[0:3] : c0 > 5 }")
        return node

    build, _ = polyloom.AstBuild.from_context("[c0] -> { : c0 > 5 }").set_at_each_domain(at_call)
    assert str(build.node_from_schedule_map("{ S[i] -> [i] : 0 <= i < 4 }").for_get_iterator()) != "c0"
