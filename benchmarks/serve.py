"""The service on loopback, for a built site with exhibits. It works on a copy.

python benchmarks/serve.py SITE overhead     what HTTP adds to the library's time for a photo
python benchmarks/serve.py SITE crowd        20 phones at a frame a second for 10 minutes
python benchmarks/serve.py SITE accuracy     the figures of 50 located visits against their true paths
python benchmarks/serve.py SITE dashboard    opening it in Chromium over 100,000 visits in a year
"""

import argparse
import asyncio
import contextlib
import itertools
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import httpx
import numpy as np
from playwright.sync_api import sync_playwright
from websockets.asyncio.client import connect

import scanpose
from scanpose.analytics.store import Selection, Store
from scanpose.analytics.summary import Summary
from scanpose.formats.photos.stills import decode_still
from scanpose.simulation import Visitor
from scanpose.training.devices import one_core_a_thread
from scanpose.workflows.visits import add_simulated_visits

CONDITIONS = dict.fromkeys(("motion_blur", "exposure", "white_balance", "noise", "people"), 1)


@contextlib.contextmanager
def served(site):
    command = [sys.executable, "-m", "scanpose", "serve", site.path, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address, token = (process.stdout.readline().strip() for _ in range(2))
            headers = {"Authorization": f"Bearer {token.partition('#')[2]}"}
            with httpx.Client(base_url=address, headers=headers, timeout=120, trust_env=False) as client:
                client.get("/api/health")
                yield client
        finally:
            process.terminate()


def film(site, frames):
    """Lifelike visits at a frame a second."""
    agent = Visitor(lifelike=True, fps=1)
    options = {"agent": agent, "frames": frames, "seed": 5, "conditions": CONDITIONS}
    dataset = scanpose.simulate(site, site.path.with_name("film"), **options)
    return dataset, [dataset.path / name for name in dataset.poses.images]


def overhead(site, _):
    photos, detector, times = [file.read_bytes() for file in film(site, 200)[1]], scanpose.Detector(site), []
    camera = scanpose.Camera.from_fov()
    with served(site) as client, one_core_a_thread():
        for photo in photos:
            start = time.perf_counter()
            detector.detect(scanpose.Shot(decode_still(photo, 640, 10**8).pixels, camera, exact_focal=False))
            middle = time.perf_counter()
            client.post("/api/locate?fov=60", content=photo).raise_for_status()
            times.append((1e3 * (middle - start), 1e3 * (time.perf_counter() - middle)))
    library, service = np.median(times[20:], axis=0)
    print(
        f"Library {library:.1f} ms, service {service:.1f} ms, added {np.median(np.diff(times[20:])):.1f} ms"
    )


async def phone(client, files, pause, answers):
    """As the guide does: no focal length, and recorded."""
    key = client.post("/api/visit", json={"consent": True, "simulated": True}).json()["key"]
    await asyncio.sleep(pause)
    async with connect(f"ws://{client.base_url.netloc.decode()}/api/track", proxy=None) as socket:
        await socket.send(json.dumps({"visit": key}))
        for file in files:
            photo, start = file.read_bytes(), time.perf_counter()
            await socket.send(photo)
            answer = json.loads(await socket.recv())
            answers.append((answer.get("status") or f"error {answer['code']}", time.perf_counter() - start))
            await asyncio.sleep(1 - answers[-1][1])


def crowd(site, arguments):
    files, answers, memory = film(site, 3000)[1], [], []

    async def watch(client):
        for _ in range(10):
            await asyncio.sleep(arguments.seconds / 10)
            memory.append(
                round(float(re.search(r"\nprocess_resident\S+ (\S+)", client.get("/metrics").text)[1]) / 1e6)
            )

    async def run(client):
        starts = np.linspace(0, len(files) - arguments.seconds, 20).astype(int)
        pauses = np.random.default_rng(0).uniform(0, 1, 20)
        walks = [files[start : start + arguments.seconds] for start in starts]
        phones = [phone(client, *pair, answers) for pair in zip(walks, pauses, strict=True)]
        await asyncio.gather(watch(client), *phones)

    with served(site) as client:
        asyncio.run(run(client))
    prompt = np.mean([status == "ok" and seconds <= 0.5 for status, seconds in answers])
    delays = 1e3 * np.percentile([seconds for _, seconds in answers], [50, 95, 99])
    print(f"{prompt:.1%} ok within 0.5 s", Counter(status for status, _ in answers))
    print("Median, 95% and 99% in ms:", delays.round(), "\nMemory in MB:", memory)


def accuracy(site, _):
    walks = itertools.islice(Visitor(lifelike=True, fps=1).walks(site, 5, endless=True), 50)
    dataset, _ = film(site, sum(len(list(walk)) for walk in walks))
    located = site.path.with_name("located.csv")
    table = scanpose.locate(site, dataset.path, out=located, fov=60, sequence=True, fps=1)
    both = []
    for source in (dataset.path, located):
        both.append(scanpose.visits(site, source).figures)
        store = Store(Store.beside(site.path))
        for name, _ in store.listed(Selection(simulated=True)):
            store.erase(name)
    pairs = list(zip(*(one["exhibits"] for one in both), strict=True))
    print([one["visits"] for one in both], "visits,", Counter(table.columns["status"]))
    print(f"Worst stop share: {max(abs(a['stop_share'] - b['stop_share']) for a, b in pairs):.1%} off")
    print(f"Worst mean time: {max(abs(b['mean_seconds'] / a['mean_seconds'] - 1) for a, b in pairs):.1%} off")


def dashboard(site, _):
    """Visits repeat 50 simulated ones, at a position every 3 seconds."""
    add_simulated_visits(site, 50)
    store, now = Store(Store.beside(site.path)), time.time()
    walks = [store.fixes(name)[::6] for name, _ in store.listed(Selection(simulated=True))]
    visits = ((str(n), now - 315 * n, walks[n % 50]) for n in range(100_000))
    store.add(visits, vehicle=False, simulated=False)
    print(Summary.of(site, store.totals(Selection()), Selection()).figures["visits"], "visits")
    with served(site) as client, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(3):
            page, start = browser.new_page(), time.perf_counter()
            page.goto(f"{client.base_url}admin/#{store.setting('token')}")
            page.wait_for_function("() => !document.querySelector('#figures').hidden")
            print(f"Open in {time.perf_counter() - start:.2f} s")


def main():
    tests = {test.__name__: test for test in (overhead, crowd, accuracy, dashboard)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("site", type=Path)
    parser.add_argument("test", choices=tests)
    parser.add_argument("--seconds", type=int, default=600)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tests[arguments.test](
            scanpose.Site.open(shutil.copytree(arguments.site, Path(folder, "site"))), arguments
        )


if __name__ == "__main__":
    main()
