"""The two halves of the package fit together, and all that is public is described."""

import ast
import inspect
import re
import sys
from pathlib import Path

import polyloom

PACKAGE = Path(polyloom.__file__).parent


def test_all_that_is_public_has_a_docstring():
    missing = []
    for name in polyloom.__all__:
        value = getattr(polyloom, name)
        if inspect.isclass(value):
            members = {f"{name}.{key}": member for key, member in inspect.getmembers(value) if key[0] != "_"}
            members = {
                key: member
                for key, member in members.items()
                if inspect.isfunction(member) or inspect.ismethod(member) or isinstance(member, property)
            }
            missing += [key for key, member in {name: value, **members}.items() if not member.__doc__]
        elif inspect.isfunction(value) and not value.__doc__:
            missing.append(name)
    assert missing == []


def test_each_call_of_the_engine_exists_with_that_many_operands():
    table = "".join(path.read_text() for path in (Path(__file__).parents[1] / "src/calls").glob("*.rs"))
    rows = re.findall(r"^ +(\w+)\((\s*\w+: [^()]*)\)(?:;| =>)", table, re.MULTILINE)
    known = {(name, operands.count(": ")) for name, operands in rows}
    used = set()
    for path in PACKAGE.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            match node:
                case ast.Call(ast.Name("call"), [ast.Constant(name), *operands]):
                    if not any(isinstance(operand, ast.Starred) for operand in operands):
                        used.add((name, len(operands)))
    assert len(used) > 250
    assert used - known == set()


def test_the_examples_of_the_manual_run(monkeypatch):
    monkeypatch.setattr(sys, "modules", sys.modules.copy())
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    scope = {}
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(example, scope)  # noqa: S102
    assert scope["result"].regions[0]["status"] == "optimized"
