"""Correcting, accounts and the audit log from the command line."""

import json
import re
import signal

import httpx2
from correcting import with_a_wrong_visit
from filming import Shell
from serving import PASSWORD
from synthetic import Bench

from facestream.times import wall_clock


def test_split_merge_and_undo_ask_first_and_are_logged(tmp_path):
    with Bench(tmp_path, now=wall_clock()) as bench:
        person = with_a_wrong_visit(bench).person
    shell = Shell(tmp_path, tmp_path)
    (visit,) = re.findall(r"([0-9a-f]{16}) .*least certain", shell("person", person).stdout)
    assert "nothing was split" in shell("split", person, visit, typed="n\n", status=1).stderr
    other = re.search(r"Split off (\w+): 1 crossing", shell("split", person, visit, typed="y\n").stdout)[1]
    assert "5 visits in the window, flagged" in shell("merge", person, other, "--yes").stdout
    assert f"merged {other} into {person}" in shell("undo", person, typed="y\n").stderr
    assert shell.visits() == [4, 1]
    entries = json.loads(shell("audit", "--person", other, "--format", "json").stdout)
    assert [(e["action"], e["via"]) for e in entries if e["action"] not in ("look", "report")] == [
        (action, "local") for action in ("undo", "merge", "split")
    ]


def test_accounts_made_here_open_the_server_which_stops_in_good_order(tmp_path):
    shell = Shell(tmp_path, tmp_path)
    assert "10 to 256" in shell("user", "add", "王伟", typed="short\n", status=2).stderr
    shell("user", "add", "王伟", "--role", "officer", typed=f"\ufeff{PASSWORD}\r\n")
    token = shell("user", "token", "王伟").stdout.strip()
    assert re.search("王伟 +officer", shell("user", "list").stdout)
    with shell.start("serve", "--port", 0) as server:
        try:
            url = re.search(r"http://\S+", server.stderr.readline())[0]
            with httpx2.Client(base_url=url, trust_env=False, timeout=60) as client:
                assert client.get("/api/people", headers={"Authorization": f"Bearer {token}"}).json()["people"] == []
                assert client.post("/login", data={"name": "王伟", "password": PASSWORD}).status_code == 303
            assert "--port takes another" in shell("serve", "--port", url.rpartition(":")[2], status=1).stderr
        finally:
            server.send_signal(signal.SIGTERM)
        assert (server.stderr.read(), server.wait()) == ("", 0)


def test_overruling_a_colleague_and_shortening_the_audit_log_ask_first(tmp_path, models, monkeypatch):
    monkeypatch.setenv("LOGNAME", "wei")
    with Bench(tmp_path, now=wall_clock()) as bench:
        bench.enlist("couriers", "Zhao", 0)
        person = with_a_wrong_visit(bench).person
        alert = bench.watchlists.review(bench.watchlists.alerts()[0].id, "confirmed").id
        bench.mark(person, "confirmed", note="Case 17")
    monkeypatch.setenv("LOGNAME", "li")
    with Bench(tmp_path, now=wall_clock()) as bench:
        bench.mark(person, "confirmed")
    shell = Shell(tmp_path, models)
    assert re.search("wei: Case 17\n.*history:\n.*wei: .*\n.*li: mark: confirmed", shell("person", person).stdout)
    assert "wei has confirmed it" in shell("watchlist", "review", alert, "dismissed", typed="n\n", status=1).stderr
    assert "is dismissed" in shell("watchlist", "review", alert, "dismissed", typed="y\n").stdout

    assert "from 3,660 to 30 days" in shell("retention", 30, "--audit", typed="n\n", status=1).stdout
    shell("retention", 30, "--audit", "--yes")
    assert re.search("Sightings are kept for 15 days.*audit log is kept for 30 days", shell("doctor").stdout, re.DOTALL)
