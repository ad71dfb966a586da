"""Runs those of loopy's own tests that are for a C target.

Usage: loopy_c_target.py islpy|polyloom LOOPY_SOURCES/test [OPTIONS OF PYTEST]
Their files import pyopencl, which needs an OpenCL platform, such as the package pocl-binary-distribution.
"""

import inspect
import os
import re
import sys

import pytest

os.environ["LOOPY_NO_CACHE"] = "1"
if sys.argv[1] == "polyloom":
    import alias_islpy  # noqa: F401


class OnlyC:
    def pytest_collection_modifyitems(self, items):
        def is_for_c(item):
            if "Target" in item.name:
                return "CTarget" in item.name
            return item.path.name == "test_c_execution.py" or re.search(
                r"\b(Executable)?CTarget", inspect.getsource(item.function)
            )

        items[:] = filter(is_for_c, items)


sys.exit(pytest.main(sys.argv[2:], plugins=[OnlyC()]))
