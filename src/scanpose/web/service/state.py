"""What all of the service's routes share."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, TypeVar

from fastapi import Depends, HTTPException
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.requests import HTTPConnection

from scanpose.analytics.measures import Measures
from scanpose.analytics.store import Selection, Store
from scanpose.formats.folders import PathLike
from scanpose.guiding.live import LiveSite
from scanpose.methods import Method
from scanpose.runtime.threads import CORES, become_worker

T = TypeVar("T")
LARGEST_PHOTO, LARGEST_MESSAGE, MOST_PIXELS = 15_000_000, 21_000_000, 64_000_000
USUAL_RATE, MOST_STREAMS, JOBS_A_CORE = 60.0, 200, 12
_BURST_SECONDS, _MOST_ADDRESSES, _POPULARITY_SECONDS = 3, 50_000, 60


class Service:
    """A live site, its store of visits, and the limits and metrics of the work done for it."""

    def __init__(
        self, method: Method, address: str, rate: float = USUAL_RATE, store: PathLike | None = None
    ) -> None:
        self.live, self.address = LiveSite(method), address
        site = self.live.snapshot.site
        self.store = Store.of(site.path, store)
        self.title, self.streams = site.path.resolve().name, 0
        self._rate, self._allowances = rate, dict[str, tuple[float, float]]()
        self._pool, self._jobs = ThreadPoolExecutor(CORES, initializer=become_worker), 0
        self._popularity: tuple[float, Measures] = (-_POPULARITY_SECONDS, {})
        self.registry = registry = CollectorRegistry()
        self.photos = Counter("scanpose_photos", "Photos and frames answered", ["status"], registry=registry)
        self.refusals = Counter(
            "scanpose_refusals", "By rate, overload or a newer frame", ["cause"], registry=registry
        )
        self.seconds = Histogram("scanpose_photo_seconds", "Work and waiting for a photo", registry=registry)
        Gauge("scanpose_streams", "Open tracking streams", registry=registry).set_function(
            lambda: self.streams
        )
        ProcessCollector(registry=registry)

    def admits(self, address: str) -> bool:
        """A token bucket for each address, in memory only."""
        now, most = time.monotonic(), _BURST_SECONDS * self._rate
        left, then = self._allowances.pop(address, (most, now))
        left = min(most, left + (now - then) * self._rate)
        self._allowances[address] = left - (left >= 1), now
        if len(self._allowances) > _MOST_ADDRESSES:
            del self._allowances[next(iter(self._allowances))]
        if left < 1:
            self.refusals.labels("rate").inc()
        return left >= 1

    def require_room(self) -> None:
        if self._jobs >= JOBS_A_CORE * CORES:
            self.refusals.labels("overload").inc()
            raise HTTPException(503, "The server is busy. Try again in a moment.", {"Retry-After": "1"})

    async def work(self, job: Callable[[], T]) -> T:
        """On one of the cores, unless too much waits already."""
        self.require_room()
        self._jobs += 1
        try:
            with self.seconds.time():
                return await asyncio.get_running_loop().run_in_executor(self._pool, job)
        finally:
            self._jobs -= 1

    def popularity(self) -> Measures:
        """What real visitors stopped at, as of the last minute."""
        if time.monotonic() - self._popularity[0] > _POPULARITY_SECONDS or not self._popularity[1]:
            self._popularity = time.monotonic(), self.store.totals(Selection(), ("visits", "stops", "next"))
        return self._popularity[1]


async def _service(connection: HTTPConnection) -> Service:
    service: Service = connection.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]
