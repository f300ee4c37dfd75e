"""Who may do what, and what is written down."""

import re
import ssl
import subprocess

import pytest
from correcting import with_a_wrong_visit
from fastapi.routing import iter_route_contexts
from kiosk_records import paired_token
from serving import PASSWORD, Served, read
from synthetic import Bench

from facestream import FacestreamError
from facestream.accounts import accounts
from facestream.gates.passages import LogLine
from facestream.times import HOUR, MINUTE

PARAMETER = re.compile(r"{[\w:]+}")
ROLES = ["nobody", "viewer", "reviewer", "officer", "admin"]
LEAST_ROLE = {
    "nobody": ["GET /login", "POST /login", "GET /healthz", "GET /kiosk/pair", "POST /kiosk/pair"],
    "viewer": [
        *("GET /api/cameras/health", "GET /api/usage", "GET /words/{language}"),
        *("GET /api/doors", "GET /api/door-attempts", "GET /api/door-attempts/{attempt}/crop"),
        *("GET /api/days/{day}/flagged", "GET /api/alerts", "GET /api/entries/{entry}/photos/{photo}"),
        *("GET /", "GET /static/main.js", "GET /socket.io/", "GET /openapi.json", "GET /metrics", "POST /logout"),
        *("GET /api/site", "GET /api/live", "GET /api/cameras", "GET /api/totals", "GET /api/events"),
        *("GET /api/people", "GET /api/people/{person}", "GET /api/crops/{sighting}", "PUT /api/password"),
    ],
    "reviewer": ["POST /api/search", "PUT /api/alerts/{alert}"],
    "officer": [
        *("GET /api/watchlists", "POST /api/watchlists", "DELETE /api/watchlists/{watchlist}"),
        *("GET /api/watchlists/{watchlist}/entries", "POST /api/watchlists/{watchlist}/entries"),
        *("PATCH /api/watchlists/{watchlist}/entries/{entry}", "DELETE /api/watchlists/{watchlist}/entries/{entry}"),
        "DELETE /api/watchlists/{watchlist}/entries/{entry}/photos/{photo}",
        *("POST /api/watchlists/{watchlist}/import", "POST /api/verify"),
        *("POST /api/screenings", "GET /api/screenings/{screening}", "DELETE /api/screenings/{screening}"),
        *("GET /api/screenings", "GET /api/screenings/{screening}/report", "GET /api/people/{person}/comparison"),
        *("GET /api/people.csv", "GET /api/people/{person}/record", "GET /api/people/{person}/duplicates"),
        *("POST /api/people/{person}/merge", "POST /api/people/{person}/split", "POST /api/people/{person}/undo"),
        *("PUT /api/people/{person}/mark", "DELETE /api/people/{person}/mark", "DELETE /api/people/{person}"),
        *("GET /api/cases", "POST /api/cases/find", "GET /api/people/{person}/case.zip"),
        *("POST /api/people/{person}/notes", "POST /api/people/{person}/unhold"),
        *("GET /api/gates", "PATCH /api/gates", "POST /api/gates/import", "GET /api/gates/checks"),
        *("GET /api/gates/records", "POST /api/gates/records", "GET /api/gates/records/{record}/faces"),
        *("PUT /api/gates/records/{record}/tie", "DELETE /api/gates/records/{record}/tie"),
        *("POST /api/gates/find", "POST /api/gates/erase", "GET /api/people/{person}/gate-records"),
        *("GET /api/days/{day}/flagged.csv", "POST /api/prints"),
        *("POST /api/doors/{door}/open", "DELETE /api/door-attempts/{attempt}"),
        "GET /editor/{name}",
        *("GET /api/tasks", "GET /api/graphs", "POST /api/graph-files", "POST /api/graph-checks"),
        *("GET /api/graphs/{name}", "PUT /api/graphs/{name}", "DELETE /api/graphs/{name}"),
        *("GET /api/graphs/{name}/toml", "POST /api/jobs", "GET /api/jobs", "GET /api/jobs/{job}"),
        *("POST /api/jobs/{job}/cancel", "POST /api/jobs/{job}/retry", "DELETE /api/jobs/{job}"),
        "GET /api/jobs/{job}/outputs/{path:path}",
        *("GET /api/jobs/{job}/nodes/{node}/zip", "GET /api/jobs/{job}/nodes/{node}/score"),
    ],
    "admin": [
        *("GET /api/accounts", "POST /api/accounts", "DELETE /api/accounts/{name}", "GET /api/audit"),
        *("PUT /api/accounts/{name}/role", "PUT /api/accounts/{name}/password"),
        *("GET /api/tokens", "POST /api/tokens", "DELETE /api/tokens/{token}", "GET /api/provider-logins"),
        *("GET /api/kiosks", "POST /api/kiosks/codes", "DELETE /api/kiosks/{kiosk}"),
    ],
}
FOR_KIOSKS_ALONE = [
    *("GET /kiosk", "GET /kiosk/static/main.js", "GET /kiosk/files/{name}", "GET /kiosk/status"),
    *("POST /kiosk/challenges", "POST /kiosk/challenges/{challenge}"),
]
NEEDED_PARAMETERS = {
    "GET /socket.io/": {"EIO": 4, "transport": "polling"},
    "GET /api/gates/records": {"gate": "7", "day": "2025-03-03"},
}


def every_route(served):
    mounts = {"/static": "GET /static/main.js", "/socket.io": "GET /socket.io/"}
    mounts["/kiosk/static"] = "GET /kiosk/static/main.js"
    for route in iter_route_contexts(served.server._config.app._app.routes):
        if route.path in mounts:
            yield mounts[route.path]
        else:
            yield from (f"{method} {route.path}" for method in route.methods - {"HEAD"})


def log_in(client, name, password=PASSWORD):
    return client.post("/login", data={"name": name, "password": password}).status_code


@pytest.mark.parametrize("role", ROLES)
def test_every_route_under_each_role(served, sqlite_bench, role):
    record = with_a_wrong_visit(sqlite_bench)
    sqlite_bench.gates.add(LogLine("2025-03-03T08:00:01Z", "7", "E48000001"))
    needs = {route: needed for needed, routes in LEAST_ROLE.items() for route in routes}
    assert sorted(every_route(served)) == sorted([*needs, *FOR_KIOSKS_ALONE])
    client = served.client() if role == "nobody" else served.api(role)
    for route, needed in sorted(needs.items(), key=lambda pair: pair[0].startswith("DELETE")):
        method, path = route.split()
        path = path.replace("{day}", "2025-03-03").replace("{language}", "zh")
        path = re.sub(
            r"{[\w:]+}", "x", path.replace("{person}", record.person).replace("{sighting}", record.visits[0].id)
        )
        reply = client.request(method, path, params=NEEDED_PARAMETERS.get(route))
        if ROLES.index(role) >= ROLES.index(needed):
            # The requests are empty, so most changes and the login are turned down for that.
            changed = [401] if path in ("/login", "/kiosk/pair") else [200, 204, 404, 422]
            allowed = [200] if method == "GET" and "/x" not in path else changed
            assert reply.status_code in ([422] if path.endswith("comparison") else allowed), route
        else:
            assert reply.status_code == (403 if role != "nobody" else 303 if path == "/" else 401), route
            assert record.person not in reply.text
    assert sqlite_bench.visits() == ([] if role in ("officer", "admin") else [5])


def test_a_kiosk_has_its_own_routes_and_no_others(served, sqlite_bench):
    token = paired_token(sqlite_bench)
    tablet = served.client(headers={"Cookie": f"facestream_default.kiosk={token}"})
    others = [served.client(), served.logged_in("admin"), served.api("admin")]
    for route in set(every_route(served)) - set(LEAST_ROLE["nobody"]):
        method, path = PARAMETER.sub("x", route).split()
        refusal = 303 if path in ("/", "/kiosk") else 401
        if route in FOR_KIOSKS_ALONE:
            assert [client.request(method, path).status_code for client in others] == [refusal] * 3, route
            assert tablet.request(method, path).status_code not in (refusal, 500), route
        else:
            assert tablet.request(method, path).status_code == refusal, route


def test_every_route_of_the_api_refuses_a_query_parameter_that_it_does_not_take(served):
    admin = served.api("admin")
    routes = [route.split() for route in every_route(served) if " /api/" in route]
    codes = {admin.request(method, PARAMETER.sub("x", path) + "?camra=a").json()["code"] for method, path in routes}
    assert codes == {"unknown_parameter"}
    refusal = admin.get("/api/people?show=flagged&camra=a")
    assert refusal.status_code == 422
    assert refusal.json()["detail"].endswith("'camra'; this takes camera, day, limit, offset, rule, show")


def test_nothing_else_answers_without_a_login(served):
    client = served.client()
    paths = (
        "/docs",
        "/redoc",
        "/login/../api/people",
        "/healthz/",
        "/words/en",
        "//api/people",
        "/x",
    )
    assert {client.get(served.url + path).status_code for path in paths} == {401}
    assert client.get("/healthz").json() == {"status": "ok"}
    for headers in ({"Authorization": "Bearer"}, {"Authorization": "Bearer x"}, {"Cookie": "facestream_default=x"}):
        assert client.get("/api/people", headers=headers).status_code == 401


def test_the_first_start_has_no_password_but_a_link_that_works_once(served):
    client, secret = served.client(), served.server.setup_link.partition("=")[2]
    form = {"name": "Wei", "password": PASSWORD, "again": PASSWORD, "setup": secret}
    assert "no account yet" in client.get("/login").text
    assert client.post("/login", data=form | {"setup": "guess"}).status_code == 403
    assert "passwords differ" in client.post("/login", data=form | {"again": "other"}).text
    assert "10 to 256" in client.post("/login", data=form | {"password": "short", "again": "short"}).text
    assert client.post("/login", data=form).status_code == 303
    assert read(client, "/api/site")["account"] == {"name": "Wei", "role": "admin", "version": 0}
    assert served.client().post("/login", data=form | {"name": "other"}).status_code == 403
    assert served.server.setup_link is None


def test_the_store_holds_no_password_token_or_login(served, sqlite_bench):
    token, cookie = served.token("viewer"), served.logged_in("viewer").cookies["facestream_default"]
    log_in(served.client(), "typed a password here")
    on_disk = sqlite_bench.bytes_on_disk()
    assert b"$argon2id$" in on_disk
    assert not [secret for secret in (token, cookie, "correct horse", "typed a password") if secret.encode() in on_disk]


def test_wrong_passwords_lock_an_account_for_a_time_or_until_it_has_a_new_one(served, sqlite_bench):
    client, name = served.client(), served.account("officer")
    for lock in ("wait", "reset"):
        assert [log_in(client, name.upper(), "wrong") for _ in range(6)] == [401] * 5 + [429]
        assert log_in(client, name) == 429
        if lock == "wait":
            sqlite_bench.now += 15 * MINUTE
        else:
            accounts.set_password(sqlite_bench.opened.session, name, PASSWORD)
        assert log_in(client, name) == 303


def test_one_address_cannot_try_many_names(served):
    client = served.client()
    assert [log_in(client, f"name {n}") for n in range(21)] == [401] * 20 + [429]


def test_the_advice_of_an_addresss_lock_is_to_wait_even_if_the_account_is_locked_too(served, sqlite_bench):
    client, name = served.client(), served.account("officer")
    form = {"name": name, "password": PASSWORD}
    for _ in range(5):
        log_in(client, name, "wrong")
    assert "ask an admin for a new one" in client.post("/login", data=form).text
    for n in range(15):
        log_in(client, f"name {n}")
    assert "A new password does not lift this lock" in client.post("/login", data=form).text
    accounts.set_password(sqlite_bench.opened.session, name, PASSWORD)
    assert "重设密码无法解除" in client.post("/login?language=zh", data=form).text
    sqlite_bench.now += 15 * MINUTE
    assert log_in(client, name) == 303


def test_a_login_ends(served, sqlite_bench):
    admin = served.api("admin")

    def later():
        sqlite_bench.now += 12 * HOUR

    for end in (
        lambda client: client.post("/logout"),
        lambda client: client.put("/api/password", json={"current": PASSWORD, "password": PASSWORD}),
        lambda client: log_in(client, "admin"),
        lambda client: later(),
        lambda client: admin.delete("/api/accounts/officer"),
    ):
        client = served.logged_in("officer")
        stolen = served.client(cookies=dict(client.cookies))
        assert stolen.get("/api/site").status_code == 200
        end(client)
        assert stolen.get("/api/site").status_code == 401


def test_a_token_follows_its_account_and_can_be_revoked(served):
    admin, officer = served.api("admin"), served.api("officer")
    admin.put("/api/accounts/officer/role", json={"role": "viewer"}).raise_for_status()
    assert officer.get("/api/people.csv").status_code == 403
    (token,) = [token for token in read(admin, "/api/tokens") if token["account"] == "officer"]
    admin.delete(f"/api/tokens/{token['id']}").raise_for_status()
    assert officer.get("/api/site").status_code == 401
    assert admin.delete("/api/accounts/admin").json()["code"] == "last_admin"


def test_a_new_password_ends_the_accounts_tokens_and_no_others(served):
    admin = served.api("admin")
    for reset in (
        lambda officer: admin.put("/api/accounts/OFFICER/password", json={"password": PASSWORD}),
        lambda officer: officer.put("/api/password", json={"current": PASSWORD, "password": PASSWORD}),
    ):
        officer = served.api("officer")
        reset(officer).raise_for_status()
        assert officer.get("/api/site").status_code == 401
        assert [token["account"] for token in read(admin, "/api/tokens")] == ["admin"]
        assert read(admin, "/api/audit")["entries"][0]["action"] == "revoke token"


def test_a_token_has_the_lowest_role_that_its_account_has_had_since_it_was_made(served):
    admin, login = served.api("admin"), served.logged_in("reviewer")
    tokens = [served.api("reviewer")]
    for role, expected in (
        ("admin", ["reviewer", "admin"]),
        ("officer", ["reviewer", "officer", "officer"]),
        ("admin", ["reviewer", "officer", "officer", "admin"]),
    ):
        admin.put("/api/accounts/reviewer/role", json={"role": role}).raise_for_status()
        tokens.append(served.api("reviewer"))
        assert [read(token, "/api/site")["account"]["role"] for token in tokens] == expected
        assert read(login, "/api/site")["account"]["role"] == role
    assert tokens[0].get("/api/people.csv").json()["detail"].endswith("this token's is reviewer")
    listed = [token["role"] for token in read(admin, "/api/tokens") if token["account"] == "reviewer"]
    assert sorted(listed) == sorted(expected)


def test_an_account_belongs_to_one_site(served, tmp_path):
    token, cookie = served.token("admin"), served.logged_in("admin").cookies["facestream_default"]
    with Bench(tmp_path / "data", site="other") as other, Served(other) as elsewhere:
        client = elsewhere.client()
        assert log_in(client, "admin") == 401
        for headers in ({"Authorization": f"Bearer {token}"}, {"Cookie": f"facestream_other={cookie}"}):
            assert client.get("/api/people", headers=headers).status_code == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://elsewhere.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_sites_page_can_do_nothing(served, sqlite_bench, headers):
    record, client = with_a_wrong_visit(sqlite_bench), served.logged_in("officer")
    for method, path in (
        ("DELETE", f"/api/people/{record.person}"),
        ("GET", f"/api/crops/{record.visits[0].id}"),
        ("GET", "/socket.io/?EIO=4&transport=polling"),
        ("POST", "/login"),
    ):
        assert client.request(method, path, headers=headers).json()["code"] == "cross_site"
    assert client.delete(f"/api/people/{record.person}", headers={"Origin": served.url}).status_code == 200


def test_the_audit_log_has_every_look_search_export_and_correction(bench):
    record = with_a_wrong_visit(bench)
    person = f"/api/people/{record.person}"
    with Served(bench) as served:
        officer, admin = served.logged_in("officer"), served.api("admin")
        for path in ("/api/live", "/api/live", "/api/people", "/api/people.csv", person, person, f"{person}/record"):
            officer.get(path).raise_for_status()
        other = officer.post(f"{person}/split", json={"visits": [record.visits[0].id]}).json()["other"]
        officer.post(f"{person}/undo", json={"other": "p0"})
        officer.put(f"{person}/mark", json={"kind": "staff", "note": "a private note"})
        bench.merge(record.person, other)
        officer.delete(person)

        entries = read(admin, "/api/audit", account="Officer")["entries"][::-1]
        assert [entry["action"] for entry in entries] == [
            *("login", "watch", "list", "export", "look", "look", "print", "split", "undo", "mark", "erase")
        ]
        assert [entry["action"] for entry in entries if entry["failure"]] == ["undo"]
        assert {entry["via"] for entry in entries} == {"console from 127.0.0.1"}
        assert [entry["action"] for entry in read(admin, "/api/audit", person=record.person)["entries"]][:6] == [
            *("erase", "merge", "mark", "undo", "split", "print")
        ]
        newest = read(admin, "/api/audit", person=other)["entries"][:2]
        assert [(entry["action"], entry["via"]) for entry in newest] == [
            ("erase", "console from 127.0.0.1"),
            ("merge", "local"),
        ]
        first = read(admin, "/api/audit", limit=3)
        second = read(admin, "/api/audit", limit=100, older=first["older"])
        assert first["entries"] + second["entries"] == read(admin, "/api/audit")["entries"]
        assert second["older"] is None
        assert "private" not in admin.get("/api/audit").text


def test_https(sqlite_bench, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    with Served(sqlite_bench, certificate=certificate, key=key) as served:
        client = served.client(verify=ssl.create_default_context(cafile=certificate))
        reply = client.post("/login", data={"name": served.account("viewer"), "password": PASSWORD})
        assert served.url.startswith("https://")
        assert {"secure", "httponly", "samesite=strict"} <= set(reply.headers["set-cookie"].lower().split("; "))
    with pytest.raises(FacestreamError, match="not a PEM certificate"):
        Served(sqlite_bench, certificate=key, key=certificate)


def test_it_will_not_serve_the_network_unencrypted_unasked(sqlite_bench):
    with pytest.raises(FacestreamError, match="unencrypted"):
        Served(sqlite_bench, host="0.0.0.0")
