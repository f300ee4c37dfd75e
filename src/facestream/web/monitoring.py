"""Metrics for Prometheus, and the health check."""

from collections.abc import Iterator, Mapping
from typing import Any
from weakref import WeakKeyDictionary

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.responses import JSONResponse

from facestream.cameras.states import Camera, CameraState, camera_health
from facestream.errors import FacestreamError
from facestream.reports.totals import make_totals
from facestream.session.inference import Inference
from facestream.session.session import Session
from facestream.settings import Settings
from facestream.watchlists.alerts import AlertStatus
from facestream.watchlists.reviewing import shown_alert_ids
from facestream.web.api.access import Served, Viewer
from facestream.web.service import Service
from facestream.web.site_gauges import SiteGauges
from facestream.writer.ledger import lost_frames, turned_away

router = APIRouter(tags=["monitoring"])

_SITE_GAUGES = WeakKeyDictionary[Service, SiteGauges]()


@router.get("/healthz", responses={503: {"description": "The store does not answer."}})
def check_health(service: Served) -> JSONResponse:
    """It needs no login, and so says no more than this."""
    try:
        with service.sites.reading() as site:
            site.session.store.position()
    except FacestreamError:
        return JSONResponse({"status": "unavailable"}, 503)
    return JSONResponse({"status": "ok"})


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def read_metrics(service: Served, _: Viewer, request: Request) -> Response:
    with service.sites.reading() as site:
        metrics = generate_latest(_SiteMetrics(service, site.session, site.inference, request.app.state))
        return Response(metrics, media_type=CONTENT_TYPE_PLAIN_0_0_4)


class _SiteMetrics(Collector):
    """Reads a site's metrics for one scrape. `server` is the app's state, with its push and its senders."""

    def __init__(self, service: Service, session: Session, inference: Inference, server: Any) -> None:
        self._service = service
        self._session = session
        self._inference = inference
        self._server = server

    def collect(self) -> Iterator[Metric]:
        store = self._session.store
        cameras = camera_health(self._session)
        totals = make_totals(self._session, self._service.roster, None)
        yield CounterMetricFamily("facestream_commits", "Journal entries.", store.position())
        for name, meaning, value in (
            ("people", "People retained.", store.count_people()),
            ("visits", "Visits on the days of the window.", sum(day.visits for day in totals.days)),
            ("people_flagged", "People flagged.", totals.flagged),
            ("people_unreviewed", "People flagged and not yet confirmed.", totals.unreviewed),
            ("people_to_check", "People who meet a rule only through a doubtful link.", totals.to_check),
            ("alerts_open", "Alerts that await review.", len(shown_alert_ids(self._session, AlertStatus.OPEN))),
            ("frames_lost", "Frames that expired in Kafka unread.", lost_frames(store)),
            ("socket_clients", "Socket.IO clients of this server.", len(self._server.push)),
        ):
            yield GaugeMetricFamily(f"facestream_{name}", meaning, value)
        yield from _camera_gauges(cameras, self._service.settings)
        yield from _site_gauges(self._service).collect(self._session, cameras)
        failing = {sender.name: sender.name in self._service.troubles for sender in self._server.senders}
        yield _gauges("webhook_failing", "1 while a webhook is being retried.", failing, "webhook")
        working = {door.name: not door.problems for door in self._service.door_statuses()}
        yield _gauges("door_up", "1 while nothing is known to keep a door from opening.", working, "door")
        yield from _pool_gauges(self._inference)
        faces = CounterMetricFamily("facestream_faces_turned_away", "Too poor to count.", labels=["camera", "cause"])
        for camera, causes in turned_away(store).items():
            for cause, number in causes.items():
                faces.add_metric([camera, cause], number)
        yield faces


def _site_gauges(service: Service) -> SiteGauges:
    """They last from one scrape to the next."""
    return _SITE_GAUGES.setdefault(service, SiteGauges(service.settings, service.sites))


def _camera_gauges(cameras: list[Camera], settings: Settings) -> Iterator[Metric]:
    """Yield the cameras' gauges. Only silence is given for a camera whose frames come from files."""
    streams = [camera for camera in cameras if camera.state not in (CameraState.COUNTING, CameraState.COUNTED)]
    up = {stream.name: stream.state is CameraState.LIVE for stream in streams}
    # A feed leaves no record of a camera that has never answered. A door's camera need not be counted at all.
    expected = {camera.name for camera in settings.cameras if camera.address} - {door.camera for door in settings.doors}
    up |= dict.fromkeys(sorted(expected - {camera.name for camera in cameras}), False)
    yield _gauges("camera_up", "1 if a stream is live and on time.", up)
    lag = {stream.name: stream.lag_seconds or 0 for stream in streams}
    yield _gauges("camera_lag_seconds", "From capture to storing.", lag)
    silence = {camera.name: camera.silence_seconds for camera in cameras}
    yield _gauges("camera_silence_seconds", "Since its last slice.", silence)
    shed = {stream.name: stream.frames_shed for stream in streams}
    yield _gauges("camera_frames_shed", "Under overload or at a quota, since run began.", shed)


def _pool_gauges(inference: Inference) -> Iterator[Metric]:
    """Yield the gauges of the inference servers, as this server finds them now."""
    statuses = inference.server_statuses()
    up = {status.server: bool(status.versions) for status in statuses}
    yield _gauges("pool_server_up", "1 if it runs the site's pack.", up, "server")
    newest = {status.server: status.versions[-1] for status in statuses if status.versions}
    yield _gauges("pool_server_version", "The newest that it has ready.", newest, "server")
    seconds = {status.server: status.seconds for status in statuses if status.seconds is not None}
    yield _gauges("pool_server_round_trip_seconds", "Of a call that runs no model.", seconds, "server")


def _gauges(name: str, meaning: str, values: Mapping[str, float], label: str = "camera") -> Metric:
    family = GaugeMetricFamily(f"facestream_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], float(value))
    return family
