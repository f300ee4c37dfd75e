"""Realms in the Keycloak that `tools/keycloak` runs, set up as docs/sso.md says."""

import os

import httpx2
from serving import PASSWORD

URL = os.environ.get("KEYCLOAK_URL")
_GROUPS_MAPPER = {
    "name": "groups",
    "protocol": "openid-connect",
    "protocolMapper": "oidc-group-membership-mapper",
    "config": {"claim.name": "groups", "full.path": "true", "id.token.claim": "true"},
}


def client_secret(site):
    """With letters that must be encoded on their way."""
    return f"{site}: s3cret+/%="


class Realm:
    """It has a client for each site in `consoles`, and takes each refresh token only once."""

    def __init__(self, admin, name, consoles):
        self.issuer = f"{URL}/realms/{name}"
        self._admin = admin
        self._path = f"/admin/realms/{name}"
        roles = [{"name": name} for name in ("staff", "officers", "admins")]
        realm = {
            "realm": name,
            "enabled": True,
            "revokeRefreshToken": True,
            "passwordPolicy": "hashAlgorithm(pbkdf2-sha256) and hashIterations(1)",
            "groups": [{"name": site, "subGroups": roles} for site in consoles],
            "clients": [_client(site, url) for site, url in consoles.items()],
        }
        admin.post("/admin/realms", json=realm).raise_for_status()

    def call(self, method, path, body=None):
        return self._admin.request(method, self._path + path, json=body).raise_for_status()

    def add_user(self, name, *groups):
        """Returns the user's path in the realm."""
        user = {
            "username": name,
            "enabled": True,
            "email": f"{name}@agency.test",
            "firstName": "Test",
            "lastName": "Account",
            "groups": groups,
            "credentials": [{"type": "password", "value": PASSWORD}],
        }
        return "/users/" + self.call("POST", "/users", user).headers["location"].rpartition("/")[2]

    def set_member(self, user, group, is_member):
        found = self.call("GET", f"/group-by-path{group}").json()
        self.call("PUT" if is_member else "DELETE", f"{user}/groups/{found['id']}")

    def rotate_key(self):
        kind = {"providerId": "rsa-generated", "providerType": "org.keycloak.keys.KeyProvider"}
        self.call("POST", "/components", {"name": "newer", **kind, "config": {"priority": ["200"]}})


def admin_client():
    client = httpx2.Client(base_url=URL, trust_env=False, timeout=300)
    form = {"grant_type": "password", "client_id": "admin-cli", "username": "admin", "password": "admin"}

    def log_in():
        token = client.post("/realms/master/protocol/openid-connect/token", data=form).json()["access_token"]
        client.headers["Authorization"] = f"Bearer {token}"

    log_in()
    # A token lasts a minute otherwise.
    client.put("/admin/realms/master", json={"accessTokenLifespan": 3600, "ssoSessionIdleTimeout": 3600})
    log_in()
    return client


def _client(site, url):
    return {
        "clientId": site,
        "secret": client_secret(site),
        "redirectUris": [f"{url}/login/sso/callback"],
        "attributes": {"pkce.code.challenge.method": "S256", "post.logout.redirect.uris": f"{url}/login"},
        "protocolMappers": [_GROUPS_MAPPER],
    }
