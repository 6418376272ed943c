"""Twenty visitors at once in a public app, one of them sweeping."""

import io
import random
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from html import unescape
from pathlib import Path
from statistics import median, quantiles

import numpy as np
import psutil
from PIL import Image

from benchmarks.rows import Row
from benchmarks.serving import Visitor, results_in, running
from cbir.terminal import notice

VISITORS = 20
SECONDS = 120
_CONFIGS = ("auto", "pud@l1", "pud@mr1", "hsv", "gauss-scd/bow128/ltc")
_PAUSE = 2  # seconds at most between one visitor's clicks


class Crowd:
    def __init__(self, url: str, seconds: float) -> None:
        self.url, self.end = url, time.monotonic() + seconds
        self.searches: list[float] = []
        self.errors: list[str] = []
        self.leaks: list[str] = []
        self.private: dict[int, tuple[str, str]] = {}
        """Each visitor's link to their upload, and the address of one of its thumbnails."""
        self.swept = 0

    def browse(self, number: int) -> None:
        rng = random.Random(number)
        with Visitor(self.url) as visitor:
            files = {
                f"folder/secret{number}x/{group}/secret{number}x-{n}.png": _noise(rng)
                for group in "ab"
                for n in range(4)
            }
            own = visitor.upload("upload-collection", files)["view"]
            self.private[number] = own, results_in(self._checked(number, visitor.show(own, config="pud")))[0][1]
            while time.monotonic() < self.end:
                time.sleep(rng.uniform(0, _PAUSE))
                try:
                    self._click(visitor, number, rng)
                except Exception as error:
                    self.errors.append(repr(error))

    def sweep(self) -> None:
        """One grid after another, so that the app is sweeping throughout."""
        grids = [(d, s) for s in ("rnd", "gauss", "sift", "surf") for d in ("scd", "cedd", "cld", "ehd")]
        with Visitor(self.url) as visitor:
            for descriptor, sampler in grids:
                axes = {"encoders": ["bow32", "bow512", "bow2048"], "weightings": ["nnn", "nnc", "ltn", "ltc"]}
                answer = visitor.act("sweep", "tab=leaderboard", descriptors=descriptor, samplers=sampler, **axes)
                while (answer := visitor.glance(answer["view"], again=True))["pending"] and time.monotonic() < self.end:
                    pass
                self.swept = self._checked(-1, answer["html"]).count('name="pick"')
                if time.monotonic() > self.end:
                    return

    def _click(self, visitor: Visitor, number: int, rng: random.Random) -> None:
        choice, config = rng.random(), rng.choice(_CONFIGS)
        if choice < 0.6:
            start = time.perf_counter()
            html = visitor.glance(f"random=1&config={config}")["html"]
            self.searches.append(time.perf_counter() - start)
            for _, address in results_in(self._checked(number, html))[:3]:
                visitor.get(address).raise_for_status()
        elif choice < 0.7:
            view = visitor.upload("upload-query", {f"query/secret{number}x.png": _noise(rng)})["view"]
            self._checked(number, visitor.show(view, config=config))
        elif choice < 0.8:
            self._checked(number, visitor.show(self.private[number][0], config=config, random=1))
            visitor.get(self.private[number][1]).raise_for_status()
        elif choice < 0.9:
            tab = rng.choice(("compare", "leaderboard", "collections"))
            self._checked(number, visitor.glance(f"tab={tab}&config=pud@l1&config=pud@mr1")["html"])
        elif (other := rng.choice(list(self.private))) != number:  # a link that another visitor passed on
            link, thumbnail = self.private[other]
            if f"secret{other}x-" in visitor.glance(link)["html"] or visitor.get(thumbnail).is_success:
                self.leaks.append(link)

    def _checked(self, number: int, html: str) -> str:
        self.errors += map(unescape, re.findall(r'class="problem"[^>]*>([^<]*)', html))
        self.leaks += [owner for owner in re.findall(r"secret(\d+)x", html) if int(owner) != number]
        return html


def run(data: Path | None) -> Iterator[Row]:
    with running("--public") as app:
        with Visitor(app.url) as first:
            for config in _CONFIGS:
                first.show(config=config)
        crowd, megabytes = Crowd(app.url, SECONDS), []
        with ThreadPoolExecutor(VISITORS) as pool:
            visits = [pool.submit(crowd.sweep), *(pool.submit(crowd.browse, n) for n in range(VISITORS - 1))]
            while time.monotonic() < crowd.end:
                megabytes.append(psutil.Process(app.pid).memory_info().rss / 1e6)
                time.sleep(0.5)
            crowd.errors += [repr(visit.exception()) for visit in visits if visit.exception()]
    for error in dict.fromkeys(crowd.errors):
        notice(error)
    peaks = [max(part) for part in np.array_split(megabytes, 4)]
    yield Row(f"{VISITORS} visitors for {SECONDS} s: errors", len(crowd.errors), at_most=0, unit="")
    yield Row("sightings of another's upload", len(crowd.leaks), at_most=0, unit="")
    yield Row("configurations swept meanwhile", crowd.swept, unit="")
    yield Row(f"median of {len(crowd.searches):,} searches", median(crowd.searches))
    yield Row("their 95th percentile", quantiles(crowd.searches, n=20)[-1])
    yield from (Row(f"peak memory in quarter {n}", peak, unit="MB") for n, peak in enumerate(peaks[:3], 1))
    yield Row("peak memory in quarter 4", peaks[3], "in quarter 3", peaks[2], at_most=1.1, unit="MB")


def _noise(rng: random.Random) -> bytes:
    file = io.BytesIO()
    Image.frombytes("RGB", (8, 6), rng.randbytes(144)).resize((160, 120)).save(file, "PNG")
    return file.getvalue()
