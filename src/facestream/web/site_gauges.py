"""The metrics that carry the site's name: its usage and quotas, and what an operator's alerts need."""

import shutil
from collections.abc import Iterator, Mapping, Sequence

from prometheus_client.core import GaugeMetricFamily, Metric

from facestream.accuracy.self_fit import SELF_CHECK
from facestream.cameras.states import Camera, CameraState
from facestream.matching.fits import read_fit
from facestream.quotas import Resource, Usage, measure_usage
from facestream.session.session import Session
from facestream.session.sites import OpenSites
from facestream.settings import Settings
from facestream.tasks.places import tasks_folder
from facestream.times import SECOND
from facestream.web.slow_reading import SlowReading
from facestream.writer.requests import REQUESTS

_MOST_REQUESTS_COUNTED = 20


class SiteGauges:
    """A server keeps one. What needs HDFS, Kafka or a shared folder is left out while that does not answer."""

    def __init__(self, settings: Settings, sites: OpenSites) -> None:
        self._settings = settings
        self._sites = sites
        self._usage = SlowReading(self._measure_usage)
        self._disk = SlowReading(lambda: list(_disk_gauges(settings)))
        self._backlog = SlowReading(self._count_backlog)

    def collect(self, session: Session, cameras: Sequence[Camera]) -> Iterator[Metric]:
        if usage := self._usage.latest():
            yield from self._usage_gauges(usage)
        yield from self._disk.latest() or ()
        yield from self._writer_gauges(session, cameras)
        yield from self._error_gauges(session)

    def _measure_usage(self) -> Usage:
        with self._sites.reading() as site:
            return measure_usage(site.session, site.features)

    def _count_backlog(self) -> int:
        from facestream.sources.kafka.topics import Topics

        return Topics(self._settings.require_cluster().kafka, self._settings.site).backlog()

    def _usage_gauges(self, usage: Usage) -> Iterator[Metric]:
        yield self._by_resource("usage", "Storage is in bytes.", {own: usage.of(own) for own in Resource})
        quotas = {own: quota for own in Resource if (quota := usage.quotas.of(own)) is not None}
        yield self._by_resource("quota", "Absent where there is no limit.", quotas)
        yield self._gauge("jobs_running", "On all of the site's workers.", usage.jobs)
        yield self._gauge("jobs_waiting", "For a worker, or for a place under a quota.", usage.jobs_waiting)

    def _writer_gauges(self, session: Session, cameras: Sequence[Camera]) -> Iterator[Metric]:
        lags = (own.lag_seconds or 0 for own in cameras if own.state in (CameraState.LIVE, CameraState.BEHIND))
        yield self._gauge("writer_lag_seconds", "From capture to storing, of the slowest stream.", max([0, *lags]))
        requests = session.store.documents(REQUESTS.name, limit=_MOST_REQUESTS_COUNTED)
        yield self._gauge("requests_waiting", f"For the writer, up to {_MOST_REQUESTS_COUNTED}.", len(requests))
        if self._settings.cluster and (backlog := self._backlog.latest()) is not None:
            yield self._gauge("frames_waiting", "In Kafka, and not stored yet.", backlog)

    def _error_gauges(self, session: Session) -> Iterator[Metric]:
        check = SELF_CHECK.get(session.store)
        if check is None or check.at is None or check.excess is None:
            return
        fit = read_fit(session.store)
        # A later fit has replaced the calibration that was measured.
        if not (fit and fit.fitted and fit.fitted > check.at):
            meaning = "Strangers' matches at the last self-check, as a multiple of the promised rate."
            yield self._gauge("false_match_ratio", meaning, check.excess)
            yield self._gauge("false_match_checked_timestamp_seconds", "When that was.", check.at / SECOND)

    def _gauge(self, name: str, meaning: str, value: float) -> Metric:
        family = GaugeMetricFamily(f"facestream_{name}", meaning, labels=["site"])
        family.add_metric([self._settings.site], value)
        return family

    def _by_resource(self, name: str, meaning: str, values: Mapping[Resource, int]) -> Metric:
        family = GaugeMetricFamily(f"facestream_{name}", meaning, labels=["site", "resource"])
        for resource, value in values.items():
            family.add_metric([self._settings.site, str(resource)], value)
        return family


def _disk_gauges(settings: Settings) -> Iterator[Metric]:
    """Of the disk that holds the store. A cluster's server has only that of its jobs."""
    folder = tasks_folder(settings) if settings.cluster else settings.data / settings.site
    if folder.is_dir():
        disk = shutil.disk_usage(folder)
        yield GaugeMetricFamily("facestream_disk_free_bytes", "On the disk of the store, or of the jobs.", disk.free)
        yield GaugeMetricFamily("facestream_disk_size_bytes", "Of that disk.", disk.total)
