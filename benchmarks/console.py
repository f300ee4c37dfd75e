"""The console among 1,000,000 sightings: how fast each page's data comes, and how fast an event reaches 50 clients.

python benchmarks/console.py SHARED MODELS

The store is the reference site's, synthetic. The writer, the server, the clients and one Chromium are processes apart.
"""

import asyncio
import json
import random
import re
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2
import numpy as np
import psutil
import reference_site
from filling import CAMERAS
from peak import next_peak
from playwright.sync_api import sync_playwright
from websockets.asyncio.client import connect

from facestream import Site
from facestream.accounts import accounts

VISITS, CLIENTS, REQUESTS, PASSWORD = 1_000_000, 50, 100, "only for measuring"
DATA = reference_site.FOLDER / "console"
# The reference site's mean is 14 a second.
SIGHTINGS_A_SECOND, SECONDS = 60, 40
WATCH_ARRIVALS = """() => {
  window.shown = {};
  new MutationObserver(() => {
    for (const card of document.querySelectorAll(".arrival")) window.shown[card.dataset.person] ??= Date.now() / 1000;
  }).observe(document.querySelector(".arrivals"), { childList: true });
}"""


def write(seconds):
    """Count in real time. Prints, for each commit, when it began, and its sightings and people."""
    with Site(DATA) as site, site._opened.client.writer() as writer:
        ticks = next_peak(site, VISITS, rate=SIGHTINGS_A_SECOND, seconds=int(seconds))
        writer.prefetch_shortlists(ticks[0])
        start = time.monotonic()
        for number, quarter in enumerate(tick[n::4] for tick in ticks for n in range(4)):
            time.sleep(max(start + number / 2 - time.monotonic(), 0))
            writer.prefetch_shortlists(quarter)
            for observation in quarter:
                writer.add(observation)
            people, stored = {link.person for link in writer._batch.pending.links.values()}, time.time()
            entry = writer.position + 1
            writer.run_housekeeping()
            print(json.dumps([entry, stored, sorted(people)]), flush=True)
        writer.end_input()


@contextmanager
def writing(seconds):
    commits = []
    with subprocess.Popen([sys.executable, __file__, "write", str(seconds)], stdout=subprocess.PIPE) as writer:
        commits.append(json.loads(writer.stdout.readline()))
        (reader := threading.Thread(target=lambda: commits.extend(map(json.loads, writer.stdout)))).start()
        yield commits, writer
        reader.join()


def pages(client, photo):
    """Each page's requests, as the console makes them, with other people and filters each time."""
    flagged = client.get("/api/people", params={"show": "flagged", "limit": 200}).json()
    people = [row["person"] for row in flagged["people"]]
    days = [day["day"] for day in client.get("/api/totals").json()["days"]]
    print(f"{flagged['total']:,} people are flagged; the most visits are {flagged['people'][0]['visits']}.")

    def camera():
        return f"gate-{random.randrange(CAMERAS)}"

    def get(path, **parameters):
        for asked, given in (("/api/site", {}), (path, parameters), ("/api/cameras", {})):
            client.get(asked, params=given).raise_for_status()

    def person():
        get(path := f"/api/people/{random.choice(people)}")
        client.get(f"{path}/duplicates").raise_for_status()

    return {
        "live": lambda: get("/api/live"),
        "flagged, any page": lambda: get("/api/people", show="flagged", offset=random.randrange(flagged["total"])),
        "flagged, by day and camera": lambda: get(
            "/api/people", show="flagged", day=random.choice(days), camera=camera()
        ),
        "everyone, first 10 pages": lambda: get("/api/people", offset=random.randrange(250)),
        "person, with duplicates": person,
        "search": lambda: client.post("/api/search", files={"photo": photo}).raise_for_status(),
        "totals": lambda: get("/api/totals", **random.choice([{}, {"camera": camera()}])),
        "audit log": lambda: get("/api/audit"),
    }


def cost(call, server):
    """The seconds that a call takes, and the processor time that the server uses meanwhile, which load changes less."""
    before = sum(server.cpu_times()[:2])
    return reference_site.timed(call), sum(server.cpu_times()[:2]) - before


def time_pages(client, photo, server):
    calls = pages(client, photo)
    first = {name: reference_site.timed(call) for name, call in calls.items()}
    with writing(60):
        costs = [[cost(call, server) for call in calls.values()] for _ in range(REQUESTS)]
    for name, own, used in zip(calls, *1e3 * np.transpose(costs), strict=True):
        median, p95 = np.percentile(own, [50, 95])
        print(
            f"{name}: median {median:.0f} ms, p95 {p95:.0f} ms, the first {1e3 * first[name]:.0f} ms; "
            f"{used.mean():.0f} ms of the server's processor time"
        )


async def console(url, headers, heard):
    """As the live page does: it listens, and asks for the arrivals after each batch. `heard` is by journal entry."""
    address = f"{url.replace('http', 'ws')}/socket.io/?EIO=4&transport=websocket"
    async with connect(address, additional_headers=headers, proxy=None) as wire:
        reader, writer = await asyncio.open_connection("127.0.0.1", int(url.rpartition(":")[2]))
        request = f"GET /api/live HTTP/1.1\r\nHost: x\r\nAuthorization: {headers['Authorization']}\r\n\r\n".encode()
        async for message in wire:
            if message[0] in "02":
                await wire.send("40" if message[0] == "0" else "3")
            elif message.startswith("42") and (events := json.loads(message[2:])[1]["events"]):
                pushed = time.time()
                writer.write(request)
                head = await reader.readuntil(b"\r\n\r\n")
                assert head.startswith(b"HTTP/1.1 200")
                await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
                heard += ((entry, pushed, time.time()) for entry in {int(e["id"].split("-")[0]) for e in events})


def time_events(url, headers):
    async def listen(heard):
        clients = [asyncio.create_task(console(url, headers, heard)) for _ in range(CLIENTS)]
        await asyncio.sleep(3)
        with writing(SECONDS) as (commits, writer):
            await asyncio.to_thread(writer.wait)
        await asyncio.sleep(2)
        assert not any(client.done() for client in clients)
        return commits[1:]

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()
        page.goto(url)
        page.fill("[name=name]", "admin")
        page.fill("[name=password]", PASSWORD)
        page.keyboard.press("Enter")
        page.wait_for_selector(".arrival")
        page.evaluate(WATCH_ARRIVALS)
        heard, commits = [], []
        (thread := threading.Thread(target=lambda: commits.extend(asyncio.run(listen(heard))))).start()
        while thread.is_alive():
            page.wait_for_timeout(1000)
        shown = page.evaluate("shown")

    stored, first = {entry: moment for entry, moment, _ in commits}, {}
    for _, moment, people in commits:
        first = dict.fromkeys(people, moment) | first
    for name, delays in (
        ("pushed", [pushed - stored[entry] for entry, pushed, _ in heard if entry in stored]),
        ("with the arrivals read", [read - stored[entry] for entry, _, read in heard if entry in stored]),
        ("on Chromium's page", [shown[p] - first[p] for p in first.keys() & shown.keys() if shown[p] > first[p]]),
    ):
        median, p95, most = np.percentile(delays, [50, 95, 100])
        print(
            f"{CLIENTS} clients, {name}: median {median:.2f} s, p95 {p95:.2f} s, most {most:.2f} s, of {len(delays):,}"
        )


def main(shared, models):
    if shared == "write":
        return write(models)
    shutil.rmtree(DATA, ignore_errors=True)
    reference_site.build(DATA, VISITS)
    with Site(DATA) as site:
        accounts.add_account(site._opened.session, "admin", accounts.Role.ADMIN, PASSWORD)
        headers = {"Authorization": f"Bearer {accounts.add_token(site._opened.session, 'admin', 'benchmark')[1]}"}
    command = [sys.executable, "-m", "facestream", "serve", "--port", "0", "--data", DATA, "--models", models]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://\S+", server.stderr.readline())[0]
            with httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as client:
                time_pages(client, min(Path(shared, "data/faces").glob("*/*")).read_bytes(), psutil.Process(server.pid))
            time_events(url, headers)
        finally:
            server.terminate()
    return shutil.rmtree(DATA)


if __name__ == "__main__":
    main(*sys.argv[1:])
