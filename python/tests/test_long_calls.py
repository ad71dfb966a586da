"""Budgets, signals and threads."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from operands import Operands

import polyloom as isl

# Listing its points would take a long time, and all the memory that a call may have.
LINE = isl.Set("{ [i, i] : 0 <= i < 10^15 }")


@pytest.mark.parametrize(
    ("limit", "cause"), [({"steps": 1000}, "step"), ({"seconds": 0.05}, "deadline"), ({"memory": 1 << 16}, "memory")]
)
def test_a_budget_ends_a_call_and_ends_with_its_block(limit, cause):
    with pytest.raises(isl.BudgetError, match=cause), isl.budget(**limit):
        LINE.get_points()
    assert len(isl.Set("{ [0:4999] }").get_points()) == 5000


def test_the_calls_of_a_block_share_its_steps_and_inner_blocks_cannot_add_any():
    hundred, finished = isl.Set("{ [0:99] }"), []
    with pytest.raises(isl.BudgetError), isl.budget(steps=10_000), isl.budget(steps=10**9):
        for _ in range(10_000):
            finished.append(hundred.get_points())
    assert finished


def test_a_budget_binds_only_its_thread():
    with isl.budget(steps=0), ThreadPoolExecutor() as pool:
        assert len(pool.submit(isl.Set.get_points, "{ [0:99] }").result()) == 100


@pytest.fixture
def on_alarm():
    def install(handler):
        signal.signal(signal.SIGVTALRM, handler)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)

    yield install
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, signal.SIG_DFL)


def test_a_signal_handler_may_use_the_engine_and_end_the_call(on_alarm):
    def handler(*_):
        raise LookupError(LINE.lexmax().count_val())

    on_alarm(handler)
    with pytest.raises(LookupError, match="1"):
        LINE.get_points()


LOOP = "void clear(int n, int *a) { for (int i = 0; i < n; i++) a[i] = 0; }"


@pytest.fixture
def stalled_compiler(tmp_path, monkeypatch):
    """A compiler that fails only once the test is over."""
    script = tmp_path / "cc"
    script.write_text(f"#!/bin/sh\nwhile [ -e '{script}' ]; do sleep 0.05; done\nexit 1\n")
    script.chmod(0o700)
    monkeypatch.setenv("CC", str(script))
    yield
    script.unlink()


def test_a_deadline_ends_the_optimizer(stalled_compiler):
    with pytest.raises(isl.BudgetError, match="deadline"), isl.budget(seconds=0.2):
        isl.optimize(LOOP, auto=True)


def test_ctrl_c_ends_the_optimizer(stalled_compiler):
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            isl.optimize(LOOP, auto=True)
    finally:
        signal.signal(signal.SIGINT, handler)


def test_the_optimizer_keeps_to_the_steps_of_a_block():
    marked = LOOP.replace("{ ", "{\n#pragma scop\n").replace(" }", "\n#pragma endscop\n}")
    with isl.budget(steps=1):
        result = isl.optimize(marked)
    assert result.code == marked
    assert "budget" in result.report


def test_limits_may_be_of_any_size():
    with isl.budget(steps=10**30, seconds=float("inf"), memory=10**30):
        assert len(isl.Set("{ [0:99] }").get_points()) == 100


def test_ctrl_c_ends_a_call():
    script = """
import os, signal, threading, polyloom
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    polyloom.Set("{ [i, i] : 0 <= i < 10^15 }").get_points()
except KeyboardInterrupt:
    print("interrupted", polyloom.Set("{ [0:9] }").count_val())
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=os.environ, check=True)
    assert output.stdout == "interrupted 10\n"


def test_other_threads_run_during_a_long_call():
    """With this switch interval, only a call that gives up the lock lets the other thread run."""
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: go.wait() and ran.append(True))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        with pytest.raises(isl.BudgetError), isl.budget(seconds=0.5):
            go.set()
            LINE.get_points()
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_threads_share_values():
    operands = Operands(isl, 1)
    a, b, relation = operands["s"], operands["s2"], operands["m"]

    def work(_):
        return (a - b).apply(relation).lexmin()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(16))) == {work(None)}
