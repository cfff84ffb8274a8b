import os
import subprocess
import sys
import threading
import time

import pytest

from scanpose.runtime.threads import in_parallel, map_ordered


def test_abandoned_work_can_be_collected_by_its_own_thread():
    abandoned, closed = threading.Event(), threading.Event()

    def work(number):
        if number == 1 and abandoned.wait(10):
            results.close()
            closed.set()

    results = map_ordered(work, range(9), workers=2)
    next(results)
    abandoned.set()
    assert closed.wait(10)


def test_in_parallel_does_each_part_once_and_keeps_the_order_even_when_nested():
    done = []

    def work(number):
        time.sleep(0.002 * (number % 3))
        done.append(number)
        return sum(in_parallel(abs, [-number, number]))

    assert in_parallel(work, range(40)) == list(range(0, 80, 2))
    assert sorted(done) == list(range(40))


@pytest.mark.parametrize(("given", "spins"), [({}, "2000"), ({"OMP_WAIT_POLICY": "passive"}, "0")])
@pytest.mark.skipif(sys.platform != "linux", reason="needs GNU OpenMP")
@pytest.mark.slow
def test_pytorchs_threads_spin_briefly_in_a_program_unless_it_says_otherwise(given, spins):
    others = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    settings = others | given | {"OMP_DISPLAY_ENV": "verbose"}
    program = [sys.executable, "-c", "import scanpose, torch"]
    shown = subprocess.run(program, env=settings, capture_output=True, text=True, check=True).stderr
    assert f"GOMP_SPINCOUNT = '{spins}'" in shown
