import threading

from scanpose.runtime.threads import map_ordered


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
