"""Sites on one set of servers, each served, and filled with one of everything under names of its own."""

import base64
from contextlib import ExitStack, closing
from pathlib import Path

import cv2
import happybase
import kafka
import redis
import servers
from correcting import hours
from door_hardware import http_lock
from door_records import attempt_by
from filming import film
from receiving import SECRET, receiving
from serving import Served, eventually, read
from synthetic import Bench, face, seen

from facestream.accounts import accounts
from facestream.delivery.cursors import WEBHOOK_CURSORS
from facestream.doors.kiosks import pairing
from facestream.events.events import PUBLISHED, events_of
from facestream.gates.passages import LogLine
from facestream.sources.kafka.topics import Topics
from facestream.storm.cluster_host import ClusterHost
from facestream.watchlists.editing import create_list
from facestream.watchlists.listings import ListKind

# What a server that is merely running writes.
_HEARTBEATS = (b"clock", b"present/", b"lease/", f"{WEBHOOK_CURSORS.name}\0".encode())


class Neighbour(ExitStack):
    """`ids` are what a request can name. `secrets` are in the site's records too, and no request ever holds them."""

    def begin(self, name, tag, number, folder, models, photos, provider):
        """Add, fill and serve it. Its texts hold `tag`, and its people look like those from `number` on."""
        self.name, self.tag = name, tag
        self.password = f"the password of {tag}"
        self.photo = cv2.imencode(".jpg", cv2.copyMakeBorder(photos[0], 40, 40, 50, 50, cv2.BORDER_REPLICATE))[1]
        self.video = film(folder / f"film-{tag}.mp4", [(photos[0], 0, 0, 1)], seconds=1)
        self.lock = self.enter_context(http_lock(None))
        self.ids = {name: f"{name}-{tag}" for name in ("camera", "door", "gate", "account", "graph", "rule")}
        self.ids |= {"document": f"E4800{number:04}", "node": f"cover-{tag}", "path": f"cover-{tag}.jpg"}
        self.secrets = [f"{what} of {tag}" for what in ("note", "reason", "Listed", "label", "Traveller")]
        self.config = folder / f"{name}.toml"
        self.config.write_text(self._settings())
        self.bench = self.enter_context(Bench(None, config=self.config, models=models, workers=1))
        Topics(self.bench.settings.cluster.kafka, name).prepare()
        self._fill_with_people(number)
        self._fill_with_jobs(folder)
        hook, self.posted = self.enter_context(receiving([]))
        self.serving = self.enter_context(ExitStack())
        web = {"webhooks": [{"url": hook, "secret": SECRET}], "sso": provider.settings(client_id=name)}
        self.served = self.serving.enter_context(Served(self.bench, **web))
        self._fill_with_logins()
        self._fill_through_the_server()
        self.publish()

    def passes(self, who, *times):
        self.bench.feed(*(seen(face(who, time), camera=self.ids["camera"]) for time in hours(*times)))

    def events(self):
        opened = self.bench.opened
        return events_of(opened.session, opened.features, self.bench.store.commits_after(0, 1000))

    def publish(self):
        """As the topology's bolt does."""
        host = ClusterHost(self.bench.settings)
        host.publish(self.events(), afresh=True)
        host._sender._producer.close()
        PUBLISHED.put(self.bench.store, self.bench.store.position())

    def _settings(self):
        ids = self.ids
        return f"""
            site = "{self.name}"
            data = "data"
            cameras = [{{name = "{ids["camera"]}", direction = "in", gate = "{ids["gate"]}"}}]
            rules = [{{name = "{ids["rule"]}", entries = 2}}]
            tasks = {{folder = "jobs", jobs_at_once = 0}}
            {Path(servers.CONFIG).read_text()}

            [[doors]]
            name = "{ids["door"]}"
            kiosk = true
            liveness = false
            allow = {{lists = "staff"}}
            http = {{url = "{self.lock.url}"}}
            """

    def _fill_with_people(self, number):
        bench, ids, tag = self.bench, self.ids, self.tag
        bench.enlist(f"watchlist-{tag}", f"Listed of {tag}", number, reason=f"reason of {tag}")
        self.passes(number, 0, 2, 4, 6)
        self.passes(number + 1, 1, 3)
        self.passes(number + 2, 5)
        ids["person"], ids["other"], erased = (row.person for row in bench.report().people)
        bench.erase(erased)
        bench.mark(ids["person"], "confirmed", until="2025-06-30", note=f"note of {tag}")
        visit = bench.person(ids["person"]).visits[0]
        bench.gates.add([LogLine(visit.start, ids["gate"], ids["document"], f"Traveller of {tag}")])
        (record,) = bench.gates.find(ids["document"]).records
        bench.gates.tie(record.id, ids["person"], visit.id)
        (watchlist,) = bench.watchlists.all()
        create_list(bench.opened.session, bench.opened.client, "staff", ListKind.ACCESS)
        (listing,) = bench.watchlists.entries(watchlist.name)
        ids |= {"sighting": visit.id, "record": record.id, "watchlist": watchlist.id, "entry": listing.id}
        ids |= {"photo": listing.photos[0], "alert": bench.watchlists.alerts()[0].id}
        ids["attempt"] = attempt_by(bench, number, door=ids["door"])
        self.crop = bench.crop(visit.id)
        self.secrets += [self.crop, base64.b64encode(self.crop)]

    def _fill_with_jobs(self, folder):
        graph = folder / f"graph-{self.tag}.toml"
        graph.write_text(f'[nodes.{self.ids["node"]}]\ntask = "cover"')
        self.bench.tasks.save(self.ids["graph"], graph)
        job = self.bench.tasks.run(self.ids["graph"], self.video)
        assert job.status == "done"
        self.ids["job"] = job.id
        self.secrets.append(self.video.name)

    def _fill_with_logins(self):
        session = self.bench.opened.session
        # Both sites have an "admin", so that a name alone opens nothing.
        for account in ("admin", self.ids["account"]):
            accounts.add_account(session, account, accounts.Role.ADMIN, self.password)
        self.token = accounts.add_token(session, "admin", "tests")[1]
        self.ids["token"] = accounts.add_token(session, self.ids["account"], f"label of {self.tag}")[0].id
        self.login = accounts.begin_login(session, "admin")
        self.kiosk_token = pairing.pair(session, pairing.make_code(session, self.ids["door"], "").code)
        self.ids["kiosk"] = pairing.list_kiosks(session, None)[0].id
        self.ids["code"] = pairing.make_code(session, self.ids["door"], "").code
        self.secrets += [self.token, self.login, self.kiosk_token]
        self.client = self.served.client(headers=self.credentials(self))

    def _fill_through_the_server(self):
        client, ids = self.client, self.ids
        parameters = {"watchlist": ids["watchlist"]}
        ids["screening"] = client.post("/api/screenings", params=parameters, content=self.video.read_bytes()).json()[
            "id"
        ]
        eventually(lambda: read(client, f"/api/screenings/{ids['screening']}")["finished"])
        ids["challenge"] = eventually(lambda: client.post("/kiosk/challenges").json().get("challenge"))

    def credentials(self, at):
        """Headers with its admin's token and its tablet's, as the server of `at` would look for them."""
        return {"Authorization": f"Bearer {self.token}", "Cookie": f"facestream_{at.name}.kiosk={self.kiosk_token}"}


def everything_of(name, folder):
    """What each server holds under a site's name, by that server's own client. What has nothing is left out."""
    with closing(happybase.Connection("127.0.0.1")) as hbase:
        tables = [table for table in hbase.tables() if table.decode().rpartition("_")[0] == name]
        rows = {
            (table, key): cells
            for table in tables
            for key, cells in hbase.table(table).scan()
            if not key.startswith(_HEARTBEATS)
        }
    hdfs = servers.hdfs_client()
    with closing(kafka.KafkaAdminClient(bootstrap_servers=servers.KAFKA)) as admin:
        topics = [topic for topic in admin.list_topics() if topic.split(".")[1:2] == [name]]
        groups = [group["group_id"] for group in admin.list_groups() if group["group_id"] == f"facestream.{name}"]
    with closing(kafka.KafkaConsumer(bootstrap_servers=servers.KAFKA)) as consumer:
        parts = [kafka.TopicPartition(topic, n) for topic in topics for n in consumer.partitions_for_topic(topic)]
        offsets = consumer.end_offsets(parts) if parts else {}
    with redis.Redis() as client:
        keys = {key: client.dump(key) for key in client.keys(f"facestream:{name}:*")}
    local = [path for own in folder.glob(f"*/{name}") for path in (own, *own.rglob("*"))]
    found = {
        "tables": sorted(tables),
        "rows": rows,
        "folder": bool(hdfs.status(f"/facestream/{name}", strict=False)),
        "crops": {path: hdfs.checksum(path) for path in servers.crop_files(name)},
        "topics": offsets,
        "groups": groups,
        "keys": keys,
        "files": {path: path.is_file() and path.read_bytes() for path in local},
    }
    return {kind: held for kind, held in found.items() if held}
