"""Seeded operands, as text that both libraries read."""

import random

PARAMS = "[n, m] -> "


def linear(rng, names):
    terms = [f"{rng.choice([-2, -1, 1, 1, 3])}*{name}" for name in names if rng.random() < 0.6]
    return " + ".join([*terms, str(rng.randint(-3, 6))]).replace("+ -", "- ")


def quasi_affine(rng, names):
    floor = f" + floor(({linear(rng, names)})/{rng.randint(2, 3)})" if rng.random() < 0.4 else ""
    return linear(rng, names) + floor


def conjunction(rng, dimensions, params=("n", "m")):
    """Bounded for each value of the parameters."""
    constraints = [f"{rng.randint(-3, 1)} <= {name} <= {rng.choice([*params, 4, 6])}" for name in dimensions]
    names = [*dimensions, *params]
    constraints += [f"{linear(rng, names)} >= 0" for _ in range(rng.randint(0, 2))]
    if rng.random() < 0.2:
        constraints.append(f"({rng.choice(names)}) mod 2 = {rng.randint(0, 1)}")
    return " and ".join(constraints) or "0 = 0"


def texts(seed):
    """The name of each operand in the tests, with its class and its text."""
    rng = random.Random(seed)

    def relation(tuples, dimensions, n=2):
        return f"{tuples} : " + " or ".join(f"({conjunction(rng, dimensions)})" for _ in range(rng.randint(1, n)))

    def value(names="ijn"):
        return f"({quasi_affine(rng, names)})"

    def pieces(outputs):
        border = linear(rng, "ijn")
        return f"S[i, j] -> {outputs()} : {border} >= 0 and i >= -5; S[i, j] -> {outputs()} : {border} < 0"

    def pair():
        return f"T[{value()}, {value()}]"

    kinds = {
        "b": ("BasicSet", lambda: relation("S[i, j]", "ij", 1)),
        "s": ("Set", lambda: relation("S[i, j]", "ij")),
        "t": ("Set", lambda: relation("T[k, l]", "kl")),
        "p": ("Set", lambda: f" : {linear(rng, 'nm')} >= 0 and n <= 9"),
        "us": ("UnionSet", lambda: relation("S[i, j]", "ij") + "; " + relation("U[k]", "k")),
        "bm": ("BasicMap", lambda: relation("S[i, j] -> T[k, l]", "ijkl", 1)),
        "m": ("Map", lambda: relation("S[i, j] -> T[k, l]", "ijkl")),
        "e": ("Map", lambda: relation("U[i] -> U[k]", "ik")),
        "w": ("Map", lambda: relation("[A[i] -> B[j]] -> [C[k] -> D[l]]", "ijkl", 1)),
        "um": ("UnionMap", lambda: relation("S[i, j] -> U[k]", "ijk") + "; " + relation("U[i] -> U[k]", "ik")),
        "a": ("Aff", lambda: f"S[i, j] -> [{value()}]"),
        "lin": ("Aff", lambda: f"S[i, j] -> [({linear(rng, 'ijnm')})]"),
        "pa": ("PwAff", lambda: pieces(lambda: f"[{value()}]")),
        "upa": ("UnionPwAff", lambda: f"S[i, j] -> [{value()}]; U[k] -> [{value('kn')}] : k >= 0"),
        "ma": ("MultiAff", lambda: f"S[i, j] -> {pair()}"),
        "pma": ("PwMultiAff", lambda: pieces(pair)),
        "upma": ("UnionPwMultiAff", lambda: f"S[i, j] -> U[{value()}]; U[k] -> U[{value('kn')}] : k >= 0"),
        "q": ("PwQPolynomial", lambda: f"S[i, j] -> {value()} * {value()} : {conjunction(rng, 'ij')}"),
    }
    found = {
        name + suffix: (kind, f"{PARAMS}{{ {make()} }}") for name, (kind, make) in kinds.items() for suffix in ("", "2")
    }
    found["f"] = ("Set", f"{{ S[i, j] : {conjunction(rng, 'ij', ())} }}")
    for name in ("v", "v2"):
        found[name] = ("Val", f"{rng.randint(-9, 9)}/{rng.choice([1, 1, 2, 3])}")
    return found


class Operands(dict):
    """The names that an expression of a test may use. Each operand is read when it is first needed."""

    def __init__(self, isl, seed):
        kinds = isl.dim_type
        super().__init__(
            isl=isl, ctx=isl.DEFAULT_CONTEXT, PARAM=kinds.param, IN=kinds.in_, OUT=kinds.out, SET=kinds.set
        )
        self.texts = texts(seed)

    def __missing__(self, name):
        kind, text = self.texts[name]
        self[name] = getattr(self["isl"], kind)(text)
        return self[name]
