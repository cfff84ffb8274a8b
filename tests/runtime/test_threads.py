import threading
import time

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
