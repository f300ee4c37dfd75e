"""Two sites on one HBase, HDFS, Kafka and Redis. One's name begins the other's.

The tests share the sites and run in order: the last two use up one site's things, and remove it.
"""

import io
import json
import zipfile

import pytest
import redis
from fake_provider import FakeProvider
from filming import Shell
from neighbours import Neighbour, everything_of
from receiving import taken
from running import ClusterSite
from serving import eventually, listening, read
from walking_routes import every_route

from facestream import FacestreamError, Site
from facestream.admin.nimbus import is_submitted, nimbus_of, topology_name, warn_of_too_few_slots, workers_of
from facestream.errors import ServiceError
from facestream.provisioning import add_site, list_sites, remove_site
from facestream.settings import load_settings
from facestream.sources.kafka.topics import Topics
from facestream.storm import FrameSpout, topology_of
from facestream.storm.submit import Choice, submit

pytestmark = pytest.mark.cluster

PUBLIC = {"/login", "/login/sso", "/login/sso/callback", "/healthz", "/kiosk/pair"}
# These take a name as a filter or as plain text, so one that they do not know is no error.
TAKING_ANY_NAME = {
    *("GET /api/totals", "GET /api/people", "GET /api/people.csv", "GET /api/door-attempts", "GET /api/kiosks"),
    *("GET /api/audit", "POST /api/gates/find", "POST /api/cases/find", "POST /api/prints"),
    "POST /kiosk/challenges/{challenge}",
}
# Each of these ends something that those before it need.
USING_UP = [
    *("POST /kiosk/challenges", "DELETE /api/kiosks/{kiosk}", "POST /kiosk/pair", "POST /api/kiosks/codes"),
    *("DELETE /api/gates/records/{record}/tie", "POST /api/gates/erase", "DELETE /api/door-attempts/{attempt}"),
    *("POST /api/people/{person}/unhold", "POST /api/people/{person}/merge", "POST /api/people/{person}/undo"),
    *("POST /api/people/{person}/split", "DELETE /api/watchlists/{watchlist}/entries/{entry}/photos/{photo}"),
    *("DELETE /api/watchlists/{watchlist}/entries/{entry}", "DELETE /api/watchlists/{watchlist}"),
    *("DELETE /api/people/{person}/mark", "DELETE /api/people/{person}", "DELETE /api/screenings/{screening}"),
    *("DELETE /api/jobs/{job}", "DELETE /api/graphs/{name}", "DELETE /api/tokens/{token}"),
    *("PUT /api/accounts/{name}/password", "DELETE /api/accounts/{name}", "PUT /api/password"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("neighbours")


@pytest.fixture(scope="module")
def sites(folder, models, faces):
    with pytest.MonkeyPatch.context() as patch, FakeProvider() as provider, Neighbour() as one, Neighbour() as other:
        # The sandbox cannot fetch the scripts that a tablet runs, which are the same at every site.
        patch.setattr("facestream.doors.kiosks.files.load_files", lambda *_: {"detector.onnx": b""})
        one.begin("apart", "north", 0, folder, models, faces["s5"], provider)
        other.begin("apart_b", "south", 10, folder, models, faces["s6"], provider)
        yield one, other


@pytest.fixture(params=["the shorter name", "the longer name"])
def pair(request, sites, folder):
    """The site that is asked, and the other, which must be just the same afterwards."""
    here, other = sites if request.param == "the shorter name" else reversed(sites)
    before = everything_of(other.name, folder)
    assert before.keys() >= {"tables", "rows", "crops", "topics", "keys", "files"}
    yield here, other
    assert everything_of(other.name, folder) == before
    assert other.lock.openings == []


def content_of(reply):
    if not zipfile.is_zipfile(io.BytesIO(reply.content)):
        return reply.content
    with zipfile.ZipFile(io.BytesIO(reply.content)) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def found_in(content, traces):
    return [trace for trace in traces if (trace.encode() if isinstance(trace, str) else trace) in content]


def named_by(site):
    return site.ids | {"password": site.password}


def test_no_route_takes_the_others_login_token_or_tablet(pair):
    here, other = pair
    strangers = [here.served.client(headers=other.credentials(here))]
    for name in (here.name, other.name):
        cookies = f"facestream_{name}={other.login}; facestream_{name}.kiosk={other.kiosk_token}"
        strangers.append(here.served.client(headers={"Cookie": cookies}))
    routes = [route for route in every_route(here.served) if route.template["url"] not in PUBLIC]
    assert len(routes) > 100
    for route in routes:
        for stranger in strangers:
            reply = route.send(stranger, named_by(here), other)
            assert reply.status_code == (303 if route.name in ("GET /", "GET /kiosk") else 401), route.name
    assert here.served.client().post("/login", data={"name": "admin", "password": other.password}).status_code == 401
    at_home = other.served.client(headers={"Cookie": f"facestream_{other.name}={other.login}"})
    assert read(at_home, "/api/site")["site"] == other.name


def test_what_a_site_shows_is_all_its_own(pair):
    here, other = pair
    shown = b""
    for route in every_route(here.served):
        if route.name.startswith("GET"):
            content = content_of(route.send(here.client, here.ids, here))
            # Its audit log names what its own users have asked for.
            traces = other.secrets if route.name == "GET /api/audit" else [*other.secrets, *other.ids.values()]
            assert found_in(content, traces) == [], route.name
            shown += content
    never_shown = [here.token, here.login, here.kiosk_token, here.ids["code"], here.ids["challenge"]]
    own = [trace for trace in (*here.secrets, *here.ids.values()) if trace not in never_shown]
    assert found_in(shown, own) == own


def test_no_route_finds_anything_by_the_others_ids(pair):
    here, other = pair
    for route in every_route(here.served):
        # All of them, and each by itself among this site's own.
        for theirs in {frozenset(route.fields), *(frozenset([field]) for field in route.fields)} - {frozenset()}:
            sent = {field: named_by(other)[field] for field in theirs}
            reply = route.send(here.client, named_by(here) | sent, other)
            unsent = [] if route.name == "GET /api/audit" else set(other.ids.values()) - set(sent.values())
            assert found_in(content_of(reply), [*other.secrets, *unsent]) == [], (route.name, theirs)
            assert route.name in TAKING_ANY_NAME or reply.is_client_error, (route.name, theirs, reply.text)


def test_the_others_cursors_turn_only_this_sites_pages(sites):
    here, other = sites
    # A list's pages are turned by an id, an event's id, a name, or a key in the audit log.
    cursors = [
        other.ids["attempt"],
        other.ids["job"],
        other.ids["entry"],
        other.events()[0]["id"],
        read(other.client, "/api/audit", limit=1)["older"],
    ]
    routes = [route for route in every_route(here.served) if route.cursors]
    assert len(routes) >= 5
    for route in routes:
        for cursor in cursors:
            reply = route.send(here.client, here.ids, here, **dict.fromkeys(route.cursors, cursor))
            assert reply.status_code in (200, 422), route.name
            assert found_in(reply.content, other.secrets) == [], route.name


def test_every_event_goes_to_its_own_site_alone(sites):
    for here, other in (sites, reversed(sites)):
        with listening(here.served.url, {"Authorization": f"Bearer {other.token}"}) as stranger:
            assert stranger.next("connect_error")
        with listening(here.served.url, {"Authorization": f"Bearer {here.token}"}, after="0-0") as listener:
            heard = listener.events(len(here.events()))
            # The other's comes first, so it would have been heard by the time that this site's is.
            for site in (other, here):
                site.passes(100 + len(site.events()) % 20, 30 + len(site.events()))
            events = here.events()
            heard += listener.events(len(events) - len(heard))
        assert heard == events
        assert {event["type"] for event in events} >= {"sighting", "alert", "corrected", "erased", "door", "job"}
        eventually(lambda: events[-1] in taken(here.posted))  # noqa: B023 (called at once)
        assert {body["site"] for _, body in here.posted} == {here.name}

        in_kafka = ClusterSite(here.name, here.config.parent, "").read("events")
        assert {dict(record.headers)["facestream-site"] for record in in_kafka} == {here.name.encode()}
        in_redis = [json.loads(own[b"event"]) for _, own in redis.Redis().xrange(f"facestream:{here.name}:events")]
        assert in_redis == [json.loads(record.value) for record in in_kafka] != []
        everything = json.dumps([heard, here.posted, in_redis]).encode()
        assert found_in(everything, [*other.secrets, *other.ids.values()]) == []


def test_events_that_are_copied_into_the_others_stream_are_not_passed_on(sites):
    here, other = sites
    here.publish()
    stream = f"facestream:{here.name}:events"
    (first, _), *_ = redis.Redis().xrange(stream)
    (_, theirs), *_ = redis.Redis().xrange(f"facestream:{other.name}:events")
    redis.Redis().xadd(stream, theirs, "9999-1")
    assert read(here.client, "/api/events", after=first.decode())["events"] == here.events()[1:]
    here.publish()


def test_the_same_requests_do_find_things_at_their_own_site(sites):
    here, other = sites
    routes = [route for route in every_route(here.served) if route.fields or route.name in USING_UP]
    for route in sorted(routes, key=lambda route: USING_UP.index(route.name) if route.name in USING_UP else -1):
        reply = route.send(here.client, named_by(here), here)
        assert reply.status_code in (200, 201, 202, 204, 303, 409), (route.name, reply.text)
    assert len(here.lock.openings) == 1
    assert other.lock.openings == []


def test_removal_leaves_nothing_of_one_in_any_server_and_the_other_whole(sites, folder, models, monkeypatch, caplog):
    gone, kept = sites
    # The settings are the other site's, as those of whoever runs the cluster would be.
    shell = Shell(folder / "data", models, kept.config)
    given = load_settings(kept.config)
    for site in sites:
        Topics(given.cluster.kafka, site.name).rewind()
        redis.Redis().sadd(f"facestream:{site.name}:flagged", site.ids["person"])
    own = load_settings(gone.config, models=models, cluster={"storm": {"workers": 1}})
    # The cheapest topology that has the site open, and reads its topic.
    submit(own, Choice(topology_of(FrameSpout.spec("frames"), settings=own), None, True), force=False, replay=False)
    with nimbus_of(own) as nimbus:
        eventually(lambda: workers_of(nimbus, topology_name(own)))
        warn_of_too_few_slots(nimbus, 2)
    assert "Of Storm's 2 slots, other topologies leave 1" in caplog.text
    assert "stop its serve" in shell("site", "remove", gone.name, "--yes", status=1).stderr
    gone.serving.close()
    before = {site.name: everything_of(site.name, folder) for site in sites}
    assert before[gone.name].keys() == {"tables", "rows", "folder", "crops", "topics", "groups", "keys", "files"}

    listed = {row.site: row for row in list_sites(given)}
    assert listed[kept.name].usage.storage > listed[kept.name].usage.storage_of_jobs > 0
    without_redis = load_settings(kept.config, cluster={"redis": {"url": f"unix://{folder}/away"}})
    with pytest.raises(ServiceError, match="Redis"):
        remove_site(without_redis, gone.name, pytest.fail)
    assert {name: everything_of(name, folder) for name in before} == before
    assert is_submitted(own)

    def fail(_):
        raise ServiceError("Kafka went away")

    with monkeypatch.context() as patch, pytest.raises(ServiceError, match="went away"):
        patch.setattr(Topics, "delete", fail)
        remove_site(given, gone.name, lambda plan: None)
    assert "partly removed" in {row.site: row for row in list_sites(given)}[gone.name].problem
    with pytest.raises(FacestreamError, match="partly removed"):
        add_site(given, gone.name, {}, exist_ok=True)
    with pytest.raises(FacestreamError, match="lacks"):
        Site(config=gone.config, create=False)
    assert everything_of(gone.name, folder)["tables"] == [b"apart_DocumentTable"]

    assert shell("site", "remove", gone.name, "--yes").stdout == "Removed the site apart.\n"
    # A program that still has it open brings nothing back.
    with pytest.raises(FacestreamError):
        gone.passes(50, 50)
    assert everything_of(gone.name, folder) == {}
    assert not is_submitted(own)
    assert everything_of(kept.name, folder) == before[kept.name]
    assert kept.client.get(f"/api/crops/{kept.ids['sighting']}").content == kept.crop
