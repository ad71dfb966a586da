"""Dataflow analysis and the scheduler."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace

from ._base import Immutable, required
from ._context import Context
from ._maps import UnionMap, UnionMapLike
from ._native import call
from ._schedule import Schedule
from ._sets import Set, SetLike, UnionSet, UnionSetLike

_NO_PAIRS = UnionMap("{ }")


def _yaml(**entries: object) -> str:
    return "".join(f"{key}: {json.dumps(str(value))}\n" for key, value in entries.items() if value is not _NO_PAIRS)


@dataclass(frozen=True)
class UnionAccessInfo(Immutable):
    """The accesses of a dataflow problem. Each maps instances to the elements that they touch."""

    _sink: UnionMap
    _must_source: UnionMap = _NO_PAIRS
    _may_source: UnionMap = _NO_PAIRS
    _kill: UnionMap = _NO_PAIRS
    _order: Schedule | UnionMap | None = None

    @staticmethod
    def from_sink(sink: UnionMapLike) -> UnionAccessInfo:
        """The accesses whose sources are wanted."""
        return UnionAccessInfo(UnionMap(sink))

    def set_must_source(self, must_source: UnionMapLike) -> UnionAccessInfo:
        """Sets the accesses that certainly write."""
        return replace(self, _must_source=UnionMap(must_source))

    def set_may_source(self, may_source: UnionMapLike) -> UnionAccessInfo:
        """Sets the accesses that may write."""
        return replace(self, _may_source=UnionMap(may_source))

    def set_kill(self, kill: UnionMapLike) -> UnionAccessInfo:
        """Sets the accesses that hide earlier sources, and are none themselves."""
        return replace(self, _kill=UnionMap(kill))

    def set_schedule(self, schedule: Schedule | str) -> UnionAccessInfo:
        """Orders the instances by a tree."""
        return replace(self, _order=Schedule(schedule))

    def set_schedule_map(self, schedule_map: UnionMapLike) -> UnionAccessInfo:
        """Orders the instances by their images."""
        return replace(self, _order=UnionMap(schedule_map))

    def compute_flow(self) -> UnionFlow:
        """Finds the sources of each sink."""
        order = required(self._order, "the accesses have no order; call set_schedule or set_schedule_map")
        return UnionFlow(*call("flow", [self._sink, self._must_source, self._may_source, self._kill], order))

    def __str__(self) -> str:
        return _yaml(
            sink=self._sink,
            must_source=self._must_source,
            may_source=self._may_source,
            kill=self._kill,
            schedule=self._order,
        )


@dataclass(frozen=True)
class UnionFlow(Immutable):
    """The result of a dataflow analysis. What is possible includes what is certain."""

    _must: UnionMap
    _may: UnionMap
    _must_no_source: UnionMap
    _may_no_source: UnionMap

    def get_full_must_dependence(self) -> UnionMap:
        """`source -> [sink -> element]`, where the source is certain."""
        return self._must

    def get_full_may_dependence(self) -> UnionMap:
        """`source -> [sink -> element]`, where the source is possible."""
        return self._may

    def get_must_dependence(self) -> UnionMap:
        """`source -> sink`, where the source is certain."""
        return self._must.range_factor_domain()

    def get_may_dependence(self) -> UnionMap:
        """`source -> sink`, where the source is possible."""
        return self._may.range_factor_domain()

    def get_must_no_source(self) -> UnionMap:
        """The sinks that no source precedes."""
        return self._must_no_source

    def get_may_no_source(self) -> UnionMap:
        """The sinks that no certain source precedes."""
        return self._may_no_source

    def _repr_svg_(self) -> str | None:
        return self.get_may_dependence()._repr_svg_()

    def __str__(self) -> str:
        return _yaml(
            must_dependence=self._must,
            may_dependence=self._may,
            must_no_source=self._must_no_source,
            may_no_source=self._may_no_source,
        )


@dataclass(frozen=True)
class _Pairs:
    """The relations of a scheduling problem, in the engine's order and with the names of isl's YAML."""

    validity: UnionMap = _NO_PAIRS
    proximity: UnionMap = _NO_PAIRS
    coincidence: UnionMap = _NO_PAIRS
    condition: UnionMap = _NO_PAIRS
    conditional_validity: UnionMap = _NO_PAIRS


class ScheduleConstraints(Immutable):
    """A scheduling problem. The constructor reads isl's YAML."""

    def __init__(self, s: str, context: Context | None = None) -> None:
        domain, assumed, pairs = call("read_constraints", s)
        self._parts: tuple[UnionSet, Set, _Pairs] = (domain, assumed, _Pairs(*pairs))

    @staticmethod
    def _of(domain: UnionSet, context: Set, pairs: _Pairs) -> ScheduleConstraints:
        result = ScheduleConstraints.__new__(ScheduleConstraints)
        result._parts = (domain, context, pairs)
        return result

    def _with(self, **pairs: UnionMapLike) -> ScheduleConstraints:
        return self._of(
            self.get_domain(),
            self.get_context(),
            replace(self._parts[2], **{name: UnionMap(value) for name, value in pairs.items()}),
        )

    @staticmethod
    def read_from_str(ctx: Context, text: str) -> ScheduleConstraints:
        """Reads isl's YAML."""
        return ScheduleConstraints(text)

    @staticmethod
    def on_domain(domain: UnionSetLike) -> ScheduleConstraints:
        """Instances that may run in any order."""
        return ScheduleConstraints._of(UnionSet(domain), Set("{ : }"), _Pairs())

    def set_context(self, context: SetLike) -> ScheduleConstraints:
        """Sets what is known of the parameters."""
        return self._of(self.get_domain(), Set(context), self._parts[2])

    def set_validity(self, validity: UnionMapLike) -> ScheduleConstraints:
        """Sets the pairs that must keep their order."""
        return self._with(validity=validity)

    def set_proximity(self, proximity: UnionMapLike) -> ScheduleConstraints:
        """Sets the pairs that should run close together."""
        return self._with(proximity=proximity)

    def set_coincidence(self, coincidence: UnionMapLike) -> ScheduleConstraints:
        """Sets the pairs on which a coincident member agrees."""
        return self._with(coincidence=coincidence)

    def set_conditional_validity(self, condition: UnionMapLike, validity: UnionMapLike) -> ScheduleConstraints:
        """Sets pairs that must keep their order unless the adjacent `condition` is local to the band."""
        return self._with(condition=condition, conditional_validity=validity)

    def get_domain(self) -> UnionSet:
        """The instances."""
        return self._parts[0]

    def get_context(self) -> Set:
        """See `set_context`."""
        return self._parts[1]

    def get_validity(self) -> UnionMap:
        """See `set_validity`."""
        return self._parts[2].validity

    def get_proximity(self) -> UnionMap:
        """See `set_proximity`."""
        return self._parts[2].proximity

    def get_coincidence(self) -> UnionMap:
        """See `set_coincidence`."""
        return self._parts[2].coincidence

    def get_conditional_validity(self) -> UnionMap:
        """See `set_conditional_validity`."""
        return self._parts[2].conditional_validity

    def get_conditional_validity_condition(self) -> UnionMap:
        """See `set_conditional_validity`."""
        return self._parts[2].condition

    def compute_schedule(self) -> Schedule:
        """A schedule that respects the constraints, under the context's options."""
        domain, context, pairs = self._parts
        ctx = self.get_ctx()
        options = (
            bool(ctx.get_schedule_serialize_sccs()),
            bool(ctx.get_schedule_outer_coincidence()),
            ctx.get_schedule_max_coefficient(),
        )
        return call("schedule", domain, context, list(vars(pairs).values()), *options)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ScheduleConstraints) and self._parts == other._parts

    def __hash__(self) -> int:
        return hash(self._parts)

    def __str__(self) -> str:
        return _yaml(domain=self.get_domain(), context=self.get_context(), **vars(self._parts[2]))
