"""Two sites that share one real Keycloak, in Chromium. Run it under `tools/keycloak`."""

import socket
from contextlib import ExitStack, closing
from typing import NamedTuple

import httpx2
import keycloak
import pytest
from browsing import PHONE, check_layout, chromium, go_to, log_in, open_page, wait_until_shown
from playwright.sync_api import expect
from serving import PASSWORD, Served
from synthetic import Bench

from facestream.accounts.records import PROVIDER_LOGINS
from facestream.accounts.sso.logins import ASKED_EVERY, TRUSTED_FOR
from facestream.session.audit_reading import read_audit

pytestmark = [pytest.mark.sso, pytest.mark.skipif(not keycloak.URL, reason="this runs under tools/keycloak")]

# The network is this run's own, so the ports are free.
PORTS = {"hall_a": 8471, "hall_b": 8472}
CONSOLES = {site: f"http://127.0.0.1:{port}" for site, port in PORTS.items()}
HOSTS = ("127.0.0.1", "127.0.0.2")


class Hall(NamedTuple):
    bench: Bench
    served: Served
    url: str

    def last_audited(self):
        entries = read_audit(self.bench.opened.session, 10).entries
        return next(entry for entry in entries if entry.action != "watch")

    def logins(self):
        return PROVIDER_LOGINS.scan(self.bench.store)


@pytest.fixture(scope="module")
def admin():
    with closing(keycloak.admin_client()) as client:
        yield client


@pytest.fixture(scope="module")
def realm(admin):
    return keycloak.Realm(admin, "agency", CONSOLES)


@pytest.fixture(scope="module")
def shared_chromium():
    """Not `browser`, whose tests belong to `make test-console`."""
    with chromium() as opened:
        yield opened


@pytest.fixture
def open_hall(tmp_path, realm):
    with ExitStack() as stack:

        def open_one(site, issuer=realm.issuer):
            groups = {"viewer": [f"/{site}/staff"], "officer": [f"/{site}/officers"], "admin": [f"/{site}/admins"]}
            client = {"client_id": site, "client_secret": keycloak.client_secret(site), "console_url": CONSOLES[site]}
            bench = stack.enter_context(Bench(tmp_path, site=site))
            served = Served(bench, port=PORTS[site], sso={"issuer": issuer, "roles": groups, **client})
            return Hall(bench, stack.enter_context(served), served.url)

        yield open_one


@pytest.fixture
def hall(open_hall):
    return open_hall("hall_a")


@pytest.fixture
def page(shared_chromium):
    with open_page(shared_chromium, hosts=HOSTS) as opened:
        yield opened


def give_password(page, username):
    page.fill("#username", username)
    page.fill("#password", PASSWORD)
    page.click("#kc-login")


def sign_in(page, address, username):
    page.goto(address)
    page.click("#sso")
    give_password(page, username)
    wait_until_shown(page)


def account(page, hall):
    return page.request.get(f"{hall.url}/api/site").json().get("account")


def test_an_officer_gets_the_mapped_role_and_is_refused_at_another_site(realm, open_hall, page):
    hall_a = open_hall("hall_a")
    hall_b = open_hall("hall_b")
    user = realm.add_user("officer", "/hall_a/staff", "/hall_a/officers")
    page.goto(f"{hall_a.url}/#/people?show=flagged")
    check_layout(page, "sso-login")
    page.click("#sso")
    give_password(page, "officer")
    wait_until_shown(page)
    assert page.url == f"{hall_a.url}/#/people?show=flagged"
    assert account(page, hall_a)["role"] == "officer"
    assert page.request.get(f"{hall_a.url}/api/accounts").status == 403
    assert hall_a.last_audited().account == account(page, hall_a)["name"]
    page.click("button.account")
    expect(page.locator("#menu button")).to_have_text(["Log out"])
    check_layout(page, "sso-menu")

    # Keycloak knows the browser by now, and asks for no password.
    page.goto(hall_b.url)
    page.click("#sso")
    expect(page.get_by_role("alert")).to_contain_text("You have no role at this site")
    check_layout(page, "sso-no-role")
    page.set_viewport_size(PHONE)
    page.click("header a")
    expect(page.get_by_role("alert")).to_contain_text("您在本站点没有角色")
    check_layout(page, "sso-no-role-zh")
    assert (account(page, hall_b), hall_b.logins()) == (None, {})
    assert hall_b.last_audited().failure_code == "sso_no_role"
    (secret,) = [cookie["value"] for cookie in page.context.cookies() if cookie["name"] == "facestream_hall_a"]
    for hall, name, status in ((hall_a, "hall_a", 200), (hall_b, "hall_a", 401), (hall_b, "hall_b", 401)):
        assert hall.served.client(cookies={f"facestream_{name}": secret}).get("/api/people").status_code == status

    # Giving the password again, for the second site, leaves the login at the first alone.
    realm.set_member(user, "/hall_b/staff", True)
    page.click("#sso")
    page.fill("#password", PASSWORD)
    page.click("#kc-login")
    wait_until_shown(page)
    for hall in (hall_a, hall_b):
        hall.bench.now += TRUSTED_FOR
    assert [account(page, hall)["role"] for hall in (hall_a, hall_b)] == ["officer", "viewer"]


def test_a_wrong_state_nonce_verifier_or_issuer_is_refused(admin, realm, hall, page):
    """Each time, the address that the console sends the browser to is changed on the way."""
    other_realm = keycloak.Realm(admin, "other", CONSOLES)
    for each in (realm, other_realm):
        each.add_user("tampered", "/hall_a/admins")

    def changed(**parameters):
        return lambda url: url.copy_merge_params(parameters)

    for change, code, cause in (
        (changed(state="wrong"), "sso_state", "not begun in this browser"),
        (changed(nonce="wrong"), "sso_invalid", "nonce"),
        (changed(code_challenge="w" * 43), "sso_refused", "PKCE"),
        (lambda url: url.copy_with(path=url.path.replace("agency", "other")), "sso_invalid", "another issuer"),
    ):
        # The same refusal is logged only once in a while.
        hall.bench.wait(1)
        page.context.clear_cookies()
        start = page.request.get(f"{hall.url}/login/sso", max_redirects=0)
        page.goto(str(change(httpx2.URL(start.headers["location"]))))
        give_password(page, "tampered")
        page.wait_for_url(f"{hall.url}/login?sso={code}")
        expect(page.get_by_role("alert")).to_be_visible()
        assert cause in hall.last_audited().failure
        assert (account(page, hall), hall.logins()) == (None, {})


def test_an_issuer_that_is_not_the_providers_own_is_refused(realm, open_hall, page):
    hall = open_hall("hall_a", issuer=f"{realm.issuer}/")
    page.goto(hall.url)
    page.click("#sso")
    expect(page.get_by_role("alert")).to_contain_text("not set up rightly")
    assert f"calls itself '{realm.issuer}'" in hall.last_audited().failure


@pytest.mark.parametrize("withdrawal", ["disabled", "logged-out", "ungrouped"])
def test_an_open_page_goes_back_to_the_login_once_the_provider_withdraws(realm, hall, page, withdrawal):
    user = realm.add_user(withdrawal, "/hall_a/staff")
    sign_in(page, hall.url, withdrawal)
    if withdrawal == "disabled":
        realm.call("PUT", user, {"enabled": False})
    elif withdrawal == "logged-out":
        realm.call("POST", f"{user}/logout")
    else:
        realm.set_member(user, "/hall_a/staff", False)
    hall.bench.now += ASKED_EVERY
    expect(page.locator("#sso")).to_be_visible()
    assert (account(page, hall), hall.logins()) == (None, {})
    ended = hall.last_audited()
    assert ended.action == "end login"
    assert ("no group" if withdrawal == "ungrouped" else "withdrew") in ended.detail


def test_a_login_follows_the_groups_through_new_tokens_and_a_new_key(realm, hall, page):
    hall.served.account("admin")
    user = realm.add_user("admin", "/hall_a/staff", "/hall_a/admins")
    sign_in(page, hall.url, "admin")
    go_to(page, "accounts")
    expect(page.locator("main button")).to_have_text(["Remove"])
    expect(page.locator("main tr", has_text="admin/sso-")).to_have_count(1)
    check_layout(page, "sso-accounts")
    realm.rotate_key()
    for is_admin, role in ((False, "viewer"), (True, "admin")):
        realm.set_member(user, "/hall_a/admins", is_admin)
        hall.bench.now += TRUSTED_FOR
        assert account(page, hall)["role"] == role
    go_to(page, "audit")
    expect(page.locator("main tr", has_text="Changed a role")).to_have_count(2)
    check_layout(page, "sso-audit")


def test_logging_out_leaves_nothing_for_the_next_at_the_workstation(realm, hall, page):
    first = realm.add_user("early-shift", "/hall_a/officers")
    realm.add_user("late-shift", "/hall_a/staff")
    sign_in(page, hall.url, "early-shift")
    assert len(realm.call("GET", f"{first}/sessions").json()) == 1
    page.click("button.account")
    page.get_by_role("button", name="Log out").click()
    page.wait_for_url(f"{hall.url}/login")
    assert (realm.call("GET", f"{first}/sessions").json(), hall.logins()) == ([], {})
    sign_in(page, hall.url, "late-shift")
    assert account(page, hall)["name"].startswith("late-shift/")

    # This login ends with no logout, so Keycloak's session stays open.
    page.goto("about:blank")
    page.context.clear_cookies(name="facestream_hall_a")
    page.goto(hall.url)
    page.click("#sso")
    expect(page.locator("#password")).to_be_visible()
    # To the site, a day has passed. To Keycloak, the password is more recent than that, as from another system's login.
    hall.bench.wait(1)
    page.goto(hall.url)
    page.click("#sso")
    wait_until_shown(page)


def test_a_local_account_works_while_the_provider_is_down(open_hall, page):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        hall = open_hall("hall_a", issuer=f"http://127.0.0.1:{not_listening.getsockname()[1]}")
        page.goto(f"{hall.url}/#/totals")
        page.click("#sso")
        expect(page.get_by_role("alert")).to_contain_text("does not answer")
        check_layout(page, "sso-down")
        log_in(page, page.url, hall.served.account("officer"))
    assert page.url == f"{hall.url}/#/totals"
    assert account(page, hall)["name"] == "officer"
