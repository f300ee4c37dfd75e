"""Single sign-on against a provider that can be made to misbehave. `test_keycloak.py` has the real one."""

import base64
import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from certificates import make_certificate
from fake_provider import CLIENT_SECRET, CONSOLE, FakeProvider, query_of
from joserfc import jwt
from joserfc.jwk import ECKey, OctKey
from serving import PASSWORD, Served, eventually, listening, read

from facestream import FacestreamError
from facestream.accounts import accounts
from facestream.accounts.records import PROVIDER_LOGINS, SPENT_STATES, STANDINGS
from facestream.accounts.sso.flow import FLOW_LENGTH, Flow
from facestream.accounts.sso.logins import ASKED_EVERY, TRUSTED_FOR
from facestream.errors import UsageError
from facestream.session.audit_reading import read_audit
from facestream.settings import load_settings
from facestream.storm.submitted_settings import dump_settings
from facestream.times import HOUR

COOKIE = "facestream_default"


@pytest.fixture
def provider():
    with FakeProvider() as running:
        yield running


@pytest.fixture
def served(sqlite_bench, provider):
    with Served(sqlite_bench, sso=provider.settings()) as opened:
        yield opened


def go_to_provider(client, **parameters):
    return client.get("/login/sso", params=parameters).headers["location"]


def come_back(client, answer):
    """Returns the code of the refusal, or None."""
    reply = client.get("/login/sso/callback", params=answer, headers={"Sec-Fetch-Site": "cross-site"})
    return None if reply.status_code == 200 else query_of(reply.headers["location"])["sso"]


def try_login(client, provider):
    return come_back(client, provider.authorize(go_to_provider(client)))


def logged_in(served, provider):
    client = served.client()
    assert try_login(client, provider) is None
    return client


def account(client):
    reply = client.get("/api/site")
    assert reply.status_code in (200, 401)
    return reply.json().get("account")


def stored(bench):
    return [len(collection.scan(bench.store)) for collection in (PROVIDER_LOGINS, STANDINGS, SPENT_STATES)]


def audited(bench):
    return read_audit(bench.opened.session, 100).entries[::-1]


def wait_for_checks(served):
    eventually(lambda: not served.server._service.sso._being_checked)


def test_the_highest_role_of_any_group_wins_and_no_group_gives_none(served, provider, sqlite_bench):
    for groups in (None, [], ["/Officers", "officers", "/officers/retired"], {"/officers": 1}, [["/officers"]]):
        provider.claims["groups"] = groups
        client = served.client()
        assert (try_login(client, provider), account(client)) == ("sso_no_role", None)
    assert stored(sqlite_bench) == [0, 0, 0]
    assert "no role at this site" in client.get("/login?sso=sso_no_role").text
    assert "在本站点没有角色" in client.get("/login?sso=sso_no_role&language=zh").text
    for groups, role in (
        (["/staff", "/admins", "/officers"], "admin"),
        (["/x", "/staff"], "viewer"),
        ("/staff", "viewer"),
    ):
        provider.claims["groups"] = groups
        assert account(logged_in(served, provider))["role"] == role
    assert accounts.list_accounts(sqlite_bench.opened.session) == []
    assert served.server.setup_link


def test_a_username_is_nobodys_identity(served, provider, sqlite_bench):
    served.account("admin")
    names = []
    for subject, username in (("1", "admin"), ("2", "admin"), ("1", "\u202eadmin/\n")):
        provider.claims |= {"sub": subject, "preferred_username": username}
        found = account(logged_in(served, provider))
        assert found["role"] == "officer"
        names.append(found["name"])
    assert names[0] == names[2] != names[1]
    assert names[0].startswith("admin/sso-")
    with pytest.raises(UsageError, match="slash"):
        accounts.check_new_name(sqlite_bench.opened.session, names[0])
    last = audited(sqlite_bench)[-1]
    assert (last.account, last.action, last.detail) == (names[0], "login", f"Officer; 1 at {provider.issuer}")


def test_a_state_works_once_in_its_own_browser_and_not_for_long(served, provider, sqlite_bench):
    client = served.client()
    other = served.client()
    url = go_to_provider(client)
    flow_cookie = {"Cookie": f"{COOKIE}.flow={client.cookies[f'{COOKIE}.flow']}"}
    assert come_back(other, provider.authorize(url)) == "sso_state"
    go_to_provider(other)
    assert come_back(other, provider.authorize(url)) == "sso_state"
    for state in ("", "wrong", "马"):
        assert come_back(client, provider.authorize(url) | {"state": state}) == "sso_state"
    assert come_back(client, provider.authorize(url)) is None
    assert come_back(client, provider.authorize(url)) == "sso_state"
    assert come_back(served.client(headers=flow_cookie), provider.authorize(url)) == "sso_state"
    url = go_to_provider(other)
    sqlite_bench.now += FLOW_LENGTH
    assert come_back(other, provider.authorize(url)) == "sso_state"
    assert stored(sqlite_bench) == [1, 1, 1]


def test_an_answer_that_fails_a_check_is_refused(served, provider, sqlite_bench):
    client = served.client()
    genuine = dict(provider.claims)
    wrong_claims = [{"iss": "https://other.test"}, {"aud": "other"}, {"aud": ["hall", "other"], "azp": "other"}]
    wrong_claims += [{"exp": 1}, {"exp": None}, {"nonce": "other"}, {"nonce": None}, {"sub": None}, {"sub": ""}]
    for wrong in wrong_claims:
        provider.claims = genuine | wrong
        assert try_login(client, provider) == "sso_invalid", wrong
    provider.claims = genuine

    answer = provider.authorize(go_to_provider(client))
    assert come_back(client, answer | {"iss": "https://other.test"}) == "sso_invalid"
    answer = provider.authorize(go_to_provider(client))
    assert come_back(client, {"code": answer["code"], "state": answer["state"]}) == "sso_invalid"
    answer = provider.authorize(go_to_provider(client))
    assert come_back(client, answer | {"error": "access_denied"}) == "sso_refused"
    # A code that was issued for another browser's challenge.
    state = query_of(go_to_provider(client))["state"]
    assert come_back(client, provider.authorize(go_to_provider(served.client())) | {"state": state}) == "sso_refused"

    def unsigned(claims):
        parts = ({"alg": "none", "kid": provider.key.kid}, claims)
        return "".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts)

    kid = {"kid": provider.key.kid}
    for provider.sign in (
        unsigned,
        lambda claims: jwt.encode({"alg": "HS256"} | kid, claims, OctKey.import_key(CLIENT_SECRET)),
        lambda claims: jwt.encode({"alg": "ES256"} | kid, claims, ECKey.generate_key()),
        lambda claims: jwt.encode({"alg": "ES256", "kid": "unknown"}, claims, ECKey.generate_key()),
        lambda claims: "not a token",
    ):
        assert try_login(client, provider) == "sso_invalid"
    assert (account(client), stored(sqlite_bench)) == (None, [0, 0, 0])

    del provider.sign
    provider.rotate_key()
    assert try_login(client, provider) is None


def test_a_provider_that_is_set_up_wrongly_is_named_in_the_log(served, provider, sqlite_bench, caplog):
    client = served.client()
    for provider.left_out, cause in ((["refresh_token"], "no refresh token"), (["id_token"], "no ID token")):
        sqlite_bench.now += FLOW_LENGTH
        assert try_login(client, provider) == "sso_misconfigured"
        assert cause in caplog.text
    genuine = provider.metadata
    for wrong, cause in (
        ({"issuer": "https://other.test"}, "calls itself 'https://other.test'"),
        ({"authorization_endpoint": "http://other.test"}, "is not HTTPS"),
        ({"jwks_uri": None}, "not OpenID Connect"),
    ):
        sqlite_bench.now += FLOW_LENGTH
        provider.metadata = genuine | wrong
        assert go_to_provider(client) == "/login?sso=sso_misconfigured"
        assert cause in caplog.text
    assert "secret of the hall" not in caplog.text


def test_a_provider_over_https_needs_a_trusted_certificate(sqlite_bench, tmp_path):
    certificate = make_certificate(tmp_path / "provider.pem", "/CN=provider", "IP:127.0.0.1")
    with FakeProvider(certificate) as provider:
        with Served(sqlite_bench, sso=provider.settings()) as served:
            assert go_to_provider(served.client()) == "/login?sso=sso_unreachable"
        settings = provider.settings(certificate=certificate.public, console_url="https://hall.test")
        with Served(sqlite_bench, sso=settings) as served:
            start = served.client().get("/login/sso")
            cookie, *flags = start.headers["set-cookie"].split("; ")
            assert cookie.startswith("__Host-")
            assert {"Secure", "HttpOnly", "SameSite=lax"} <= set(flags)
            answer = provider.authorize(start.headers["location"])
            end = served.client().get("/login/sso/callback", params=answer, headers={"Cookie": cookie})
            assert {"Secure", "HttpOnly", "SameSite=strict"} <= set(end.headers.get_list("set-cookie")[0].split("; "))
        with pytest.raises(UsageError, match=r"web\.sso\.certificate"):
            Served(sqlite_bench, sso=provider.settings(certificate=tmp_path / "missing.pem"))


def test_the_way_back_leads_only_to_a_page_of_the_console(served, provider):
    client = served.client()
    for page, onward in (
        ("/people?show=flagged&camera=%E4%B8%9C", "/#/people?show=flagged&amp;camera=%E4%B8%9C"),
        ("//other.test", "/#//other.test"),
        ("https://other.test", "/"),
        ('/"><script>', "/"),
        ("/a\r\nSet-Cookie: a=b", "/"),
        ("/" * 5000, "/"),
    ):
        url = go_to_provider(client, page=page)
        assert query_of(url)["redirect_uri"] == f"{CONSOLE}/login/sso/callback"
        assert "people" not in url
        assert f'url={onward}"' in client.get("/login/sso/callback", params=provider.authorize(url)).text


def test_a_flow_with_another_time_or_page_has_another_state():
    flow = Flow.begin(5, "/live")
    assert Flow.resume(6, flow.cookie, flow.state) == flow
    assert len({flow.state, flow.nonce, flow.verifier}) == 3
    for cookie in (f"6{flow.cookie[1:]}", f"{flow.cookie}x", "", "9" * 5000):
        with pytest.raises(FacestreamError, match="not begun in this browser"):
            Flow.resume(6, cookie, flow.state)


def test_strangers_store_nothing_and_cannot_fill_the_audit_log(served, sqlite_bench):
    client = served.client()
    for attempt in range(5):
        state = query_of(go_to_provider(client))["state"]
        come_back(client, {"state": "wrong"})
        come_back(client, {"state": state, "error": f"Call {attempt}\nfor help"})
    assert stored(sqlite_bench) == [0, 0, 0]
    assert [entry.failure_code for entry in audited(sqlite_bench)] == ["sso_state", "sso_refused"]
    assert b"for help" not in sqlite_bench.bytes_on_disk()


def test_the_role_follows_the_groups_and_the_login_ends_with_the_last(served, provider, sqlite_bench):
    client = logged_in(served, provider)
    provider.claims["groups"] = ["/staff"]
    assert (account(client)["role"], provider.refreshes) == ("officer", 0)
    sqlite_bench.now += ASKED_EVERY
    eventually(lambda: account(client)["role"] == "viewer")
    wait_for_checks(served)
    provider.claims["groups"] = []
    sqlite_bench.now += TRUSTED_FOR
    assert account(client) is None
    assert [entry.action for entry in audited(sqlite_bench)] == ["login", "change role", "end login"]
    assert stored(sqlite_bench)[:2] == [0, 0]


def test_a_login_cannot_pass_to_someone_else(served, provider, sqlite_bench):
    client = logged_in(served, provider)
    provider.claims["sub"] = "2"
    sqlite_bench.now += TRUSTED_FOR
    assert account(client) is None


def test_a_withdrawal_closes_a_socket_that_asks_for_nothing(served, provider, sqlite_bench):
    cookie = logged_in(served, provider).cookies[COOKIE]
    with listening(served.url, {"Cookie": f"{COOKIE}={cookie}"}) as listener:
        listener.next("events")
        provider.refresh_tokens.clear()
        sqlite_bench.now += ASKED_EVERY
        listener.next("disconnect")
    assert audited(sqlite_bench)[-1].detail == "the provider withdrew it"


def test_many_requests_to_two_servers_use_each_refresh_token_once(provider, bench):
    with (
        Served(bench, sso=provider.settings()) as served,
        Served(bench, sso=provider.settings()) as replica,
        ThreadPoolExecutor(8) as threads,
    ):
        begun = served.client()
        answer = provider.authorize(go_to_provider(begun))
        ended = replica.client(cookies=dict(begun.cookies))
        assert come_back(ended, answer) is None
        clients = [server.client(cookies=dict(ended.cookies)) for server in (served, replica)] * 4
        for refreshes in (1, 2, 3):
            bench.now += TRUSTED_FOR
            assert [found["role"] for found in threads.map(account, clients)] == ["officer"] * 8
            assert provider.refreshes == refreshes
            wait_for_checks(served)
            wait_for_checks(replica)


def test_a_login_outlasts_a_short_outage_but_not_a_long_one(served, provider, sqlite_bench):
    client = logged_in(served, provider)

    def holds_after_a_check():
        sqlite_bench.now += ASKED_EVERY
        account(client)
        wait_for_checks(served)
        return account(client) is not None

    provider.is_down = True
    assert [holds_after_a_check() for _ in range(2)] == [True, True]
    provider.is_down = False
    assert holds_after_a_check()
    provider.is_down = True
    assert [holds_after_a_check() for _ in range(3)] == [True, True, False]
    assert go_to_provider(client) == "/login?sso=sso_unreachable"
    provider.is_down = False
    assert not holds_after_a_check()


def test_a_provider_that_hangs_holds_up_neither_the_start_nor_local_accounts(sqlite_bench, provider, monkeypatch):
    # So that only the provider's answer can free those who wait for it.
    monkeypatch.setattr("facestream.accounts.sso.provider._TIMEOUT_SECONDS", 600)
    monkeypatch.setattr("facestream.web.single_sign_on._PATIENCE_SECONDS", 600)
    with Served(sqlite_bench, sso=provider.settings()) as served, ThreadPoolExecutor(90) as threads:
        assert not provider.asked.is_set()
        client = logged_in(served, provider)
        stranger = served.client()
        provider.asked.clear()
        provider.may_answer.clear()
        sqlite_bench.now += TRUSTED_FOR
        # Of each kind, more than the server has threads for requests.
        waiting = [threads.submit(account, client) for _ in range(45)]
        waiting += [threads.submit(go_to_provider, stranger) for _ in range(45)]
        try:
            assert provider.asked.wait(60)
            assert account(served.logged_in("viewer"))["name"] == "viewer"
            assert not any(request.done() for request in waiting)
        finally:
            provider.may_answer.set()
        assert all(request.result() for request in waiting)


def test_logging_out_ends_the_login_and_the_next_user_must_give_a_password(served, provider, sqlite_bench):
    client = served.client()
    url = go_to_provider(client)
    assert not {"prompt", "max_age"} & query_of(url).keys()
    come_back(client, provider.authorize(url))
    copied = served.client(cookies={COOKIE: client.cookies[COOKIE]})
    sqlite_bench.now += HOUR
    account(client)
    provider.is_down = True
    onward = client.post("/logout").json()["onward"]
    assert query_of(onward) == {"id_token_hint": provider.id_token, "post_logout_redirect_uri": f"{CONSOLE}/login"}
    assert account(copied) is None
    assert audited(sqlite_bench)[-1].action == "logout"
    provider.is_down = False
    assert query_of(go_to_provider(client))["prompt"] == "login"
    # A password that was given to the provider since the logout will do.
    sqlite_bench.now += HOUR
    asked = query_of(go_to_provider(client))
    assert (asked["max_age"], asked.get("prompt")) == ("3540", None)


def test_a_check_that_is_under_way_does_not_undo_a_logout(served, provider, sqlite_bench):
    client = logged_in(served, provider)
    provider.asked.clear()
    provider.may_answer.clear()
    sqlite_bench.now += ASKED_EVERY
    account(client)
    assert provider.asked.wait(60)
    client.post("/logout")
    provider.may_answer.set()
    wait_for_checks(served)
    assert stored(sqlite_bench)[:2] == [0, 0]


def test_another_login_of_either_kind_ends_the_browsers_last(served, provider):
    client = served.logged_in("viewer")
    local = served.client(cookies={COOKIE: client.cookies[COOKIE]})
    assert try_login(client, provider) is None
    providers = served.client(cookies={COOKIE: client.cookies[COOKIE]})
    client.post("/login", data={"name": "viewer", "password": PASSWORD})
    assert (account(local), account(providers), account(client)["name"]) == (None, None, "viewer")


def test_the_providers_admin_can_give_no_access_that_would_outlast_their_own(served, provider):
    provider.claims["groups"] = ["/admins"]
    client = logged_in(served, provider)
    local_admin = served.api("admin")
    name = account(client)["name"]
    for method, path, body in (
        ("POST", "/api/accounts", {"name": "kept", "role": "admin", "password": PASSWORD}),
        ("POST", "/api/tokens", {"account": "admin", "label": "kept"}),
        ("PUT", "/api/accounts/admin/password", {"password": PASSWORD}),
        ("PUT", f"/api/accounts/{served.account('viewer')}/role", {"role": "admin"}),
        ("POST", "/api/kiosks/codes", {"door": "front"}),
        ("PUT", "/api/password", {"current": PASSWORD, "password": PASSWORD}),
    ):
        assert client.request(method, path, json=body).json()["code"] == "local_only"
    assert local_admin.post("/api/tokens", json={"account": name, "label": "kept"}).status_code == 404
    assert account(served.client(headers={"Authorization": f"Bearer {client.cookies[COOKIE]}"})) is None
    assert client.delete("/api/accounts/admin").json()["code"] == "last_admin"
    assert client.delete("/api/accounts/viewer").status_code == 204
    assert client.delete(f"/api/tokens/{read(client, '/api/tokens')[0]['id']}").status_code == 204


def test_an_admin_sees_who_is_logged_in_by_the_provider(served, provider, sqlite_bench):
    admin = served.api("admin")

    def listed():
        return [(login["name"], login["role"]) for login in read(admin, "/api/provider-logins")]

    officer = account(logged_in(served, provider))["name"]
    sqlite_bench.now += HOUR
    provider.claims |= {"sub": "2", "groups": ["/staff"]}
    client = logged_in(served, provider)
    assert listed() == [(account(client)["name"], "viewer"), (officer, "officer")]
    client.post("/logout")
    assert listed() == [(officer, "officer")]
    sqlite_bench.now += accounts.LOGIN_LENGTH - HOUR
    assert listed() == []


def test_the_store_holds_no_usable_token_and_nothing_after_twelve_hours(served, provider, sqlite_bench):
    client = logged_in(served, provider)
    secrets = [*provider.refresh_tokens, provider.id_token[:200], client.cookies[COOKIE], CLIENT_SECRET]
    on_disk = sqlite_bench.bytes_on_disk()
    assert b"sealed_grant" in on_disk
    assert [secret for secret in secrets if secret.encode() in on_disk] == []
    sqlite_bench.now += accounts.LOGIN_LENGTH
    assert account(client) is None
    sqlite_bench.sweep()
    assert stored(sqlite_bench) == [0, 0, 0]


def test_a_login_ends_when_the_site_leaves_its_provider(served, provider, sqlite_bench):
    cookies = {COOKIE: logged_in(served, provider).cookies[COOKIE]}
    for sso in (None, provider.settings(issuer=f"{provider.issuer}/other"), provider.settings(client_id="other")):
        with Served(sqlite_bench, sso=sso) as restarted:
            assert account(restarted.client(cookies=cookies)) is None


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"issuer": "http://login.example"}, "must begin with https://"),
        ({"issuer": "http://127.0.0.1.example"}, "must begin with https://"),
        ({"issuer": "https://login.example/.well-known/openid-configuration"}, "the issuer alone"),
        ({"console_url": "https://hall.example/console"}, "with no path"),
        ({"console_url": "hall.example"}, "with no path"),
        ({"roles": {}}, "nobody could log in"),
        ({"roles": {"oficer": ["/a"]}}, r"nearest is 'web\.sso\.roles\.officer'"),
        ({"client_secret": 4711}, "client_secret: "),
    ],
)
def test_a_wrong_setting_is_named(provider, change, cause):
    with pytest.raises(UsageError, match=cause):
        load_settings(web={"sso": provider.settings(**change)})


def test_the_clients_secret_is_in_no_dump(provider):
    settings = load_settings(web={"sso": provider.settings()})
    dumps = f"{settings!r} {settings.model_dump()} {settings.model_dump_json()} {dump_settings(settings)}"
    assert "secret of the hall" not in dumps


def test_only_the_server_needs_the_clients_secret(provider, sqlite_bench):
    sso = provider.settings(client_secret=None)
    assert load_settings(web={"sso": sso}).web.sso.issuer == provider.issuer
    with pytest.raises(UsageError, match=r"needs the setting web\.sso\.client_secret"):
        Served(sqlite_bench, sso=sso)


def test_without_the_extra_the_server_says_how_to_install_it(sqlite_bench, provider, monkeypatch):
    for name in ("facestream.web.single_sign_on", "facestream.accounts.sso.provider"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.setitem(sys.modules, "authlib.common.urls", None)
    with pytest.raises(FacestreamError, match=r"install the extra: pip install '\.\[sso\]'"):
        Served(sqlite_bench, sso=provider.settings())
