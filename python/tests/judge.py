"""Whether a result of polyloom means what one of islpy does. islpy reads ours as text, and decides."""

import enum

import islpy


def is_zero(polynomial):
    """islpy cannot compare polynomials with floors, so they are evaluated on a grid."""
    space = polynomial.get_domain_space()
    for trial in range(40):
        point = islpy.Point.zero(space)
        for kind in (islpy.dim_type.param, islpy.dim_type.set):
            for position in range(space.dim(kind)):
                point = point.set_coordinate_val(kind, position, hash((trial, int(kind), position)) % 7 - 1)
        if not polynomial.eval(point).is_zero():
            return False
    return True


def assert_same(ours, theirs):
    if isinstance(theirs, tuple | list):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for key, value in theirs.items():
            assert_same(ours[key], value)
    elif isinstance(theirs, enum.Enum):
        assert ours.value == theirs.value
    elif isinstance(theirs, bool | int | str | None):
        assert (type(ours), ours) == (type(theirs), theirs)
    else:
        assert type(ours).__name__ == type(theirs).__name__
        assert means_the_same(type(theirs)(str(ours)), theirs), f"{ours} is not {theirs}"


def means_the_same(ours, theirs):
    if isinstance(theirs, islpy.Val):
        return str(ours) == str(theirs)
    if isinstance(theirs, islpy.PwQPolynomial):
        return is_zero(ours.sub(theirs))
    if isinstance(theirs, islpy.Aff):
        return ours.to_pw_aff().is_equal(theirs.to_pw_aff())
    if isinstance(theirs, islpy.MultiAff | islpy.PwMultiAff):
        return ours.is_equal(theirs)
    graphs = {
        islpy.UnionPwAff: islpy.UnionMap.from_union_pw_aff,
        islpy.UnionPwMultiAff: islpy.UnionMap.from_union_pw_multi_aff,
        islpy.MultiUnionPwAff: islpy.UnionMap.from_multi_union_pw_aff,
    }
    graph = graphs.get(type(theirs), lambda value: value)
    return graph(ours).is_equal(graph(theirs))
