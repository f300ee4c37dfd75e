"""Usage in the metrics and in the console."""

import threading

import pytest
from browsing import PHONE, check_layout, go_to, log_in, open_page, wait_until_shown
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families
from serving import Served, eventually
from synthetic import Bench, face, look, seen

from facestream.accuracy.self_fit import SELF_CHECK, SelfCheck
from facestream.errors import ServiceError
from facestream.times import SECOND
from facestream.web.slow_reading import SlowReading


@pytest.fixture
def full(tmp_path):
    with Bench(tmp_path, site="hall") as bench, Served(bench) as served:
        bench.feed(
            seen(face(0, bench.now - 40 * SECOND), camera="<b>入口</b>"), seen(face(1, bench.now), camera="exit")
        )
        bench.enlist("list", "Courier", look(5))
        bench.set_quotas(cameras=8, storage=100_000, listings=1)
        yield bench, served


def test_the_metrics_give_usage_quotas_the_writer_and_the_disk(full):
    bench, served = full
    api = served.api("viewer")

    def scrape():
        families = text_string_to_metric_families(api.get("/metrics").raise_for_status().text)
        samples = (sample for family in families for sample in family.samples)
        return {" ".join([own.name.removeprefix("facestream_"), *own.labels.values()]): own.value for own in samples}

    found = eventually(lambda: {"usage cameras hall", "disk_size_bytes"} <= (own := scrape()).keys() and own)
    assert [found[f"usage {resource} hall"] for resource in ("cameras", "listings", "jobs")] == [2, 1, 0]
    assert [found.get(f"quota {resource} hall") for resource in ("cameras", "storage", "jobs")] == [8, 100_000, None]
    assert found["usage storage hall"] == pytest.approx(bench.usage().storage, rel=0.1)
    assert (found["jobs_running hall"], found["jobs_waiting hall"], found["requests_waiting hall"]) == (0, 0, 0)
    assert found["writer_lag_seconds hall"] == pytest.approx(40)
    assert 0 < found["disk_free_bytes"] < found["disk_size_bytes"]
    assert "false_match_ratio hall" not in found

    SELF_CHECK.put(bench.store, SelfCheck(at=bench.now, excess=2.5))
    assert scrape()["false_match_ratio hall"] == 2.5


def test_a_server_that_hangs_or_fails_holds_up_no_scrape(monkeypatch, caplog):
    monkeypatch.setattr("facestream.web.slow_reading.PATIENCE_SECONDS", 0)
    answers = threading.Semaphore(0)
    figures = [7]

    def ask():
        answers.acquire()
        if not figures:
            raise ServiceError("Kafka is away")
        return figures.pop()

    reading = SlowReading(ask)
    assert [reading.latest(), reading.latest()] == [None, None]
    answers.release()
    assert eventually(reading.latest) == 7
    answers.release(10_000)
    eventually(lambda: reading.latest() is None and "Kafka is away" in caplog.text)
    assert reading.latest() is None


def test_the_page_shows_each_quota_and_every_page_says_when_storage_is_full(browser, full):
    bench, served = full
    with open_page(browser) as page:
        log_in(page, f"{served.url}/#/live", served.account("admin"))
        page.locator("#quota a").click()
        expect(page.locator("#usage-cameras .amount")).to_have_text("2 of 8")
        expect(page.locator("#usage-cameras .names")).to_have_text("<b>入口</b>, exit")
        expect(page.locator("#usage-jobs .amount")).to_have_text("0 with no limit")
        expect(page.locator(".usage .reached h2")).to_have_text(["Storage", "Watchlist entries"])
        check_layout(page, "usage")

        page.get_by_role("button", name="中文").click()
        expect(page.locator("main h1")).to_have_text("用量")
        page.set_viewport_size(PHONE)
        wait_until_shown(page)
        expect(page.locator("#quota")).to_contain_text("存储配额已用完")
        check_layout(page, "usage-zh-phone")
        bench.set_quotas(storage=10**12)
        go_to(page, "totals")
        expect(page.locator("#quota")).to_be_empty()
