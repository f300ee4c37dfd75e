"""A request for every route of a server, which names a site's things wherever a request can."""

from string import Formatter
from typing import NamedTuple

from fastapi.routing import iter_route_contexts

_MOUNTS = {"/static": "/static/main.js", "/kiosk/static": "/kiosk/static/main.js", "/socket.io": "/socket.io/"}
# In a path, these stand for nothing that a site owns.
_FIXED = {"{day}": "2025-03-03", "{language}": "en", "files/{name}": "files/detector.onnx", "editor/{name}": "editor/x"}
_RENAMED = {"accounts/{name}": "accounts/{account}", "graphs/{name}": "graphs/{graph}", ":path}": "}"}
# Query parameters that are filled by name, and those that name nothing.
_QUERIES = {
    name: f"{{{name}}}" for name in ("camera", "rule", "other", "gate", "door", "watchlist", "graph", "account")
}
_QUERIES |= {"person": "{person}", "day": "2025-03-03", "format": "json", "show": "flagged"}
_NAMING_NOTHING = {"offset", "limit", "language", "to_check_offset", "version", "release", "name", "status"}
_NAMING_NOTHING |= {"wait", "outcome", "frames", "sharp", "afresh", "download"}
_CURSORS = {"after", "older"}

PHOTO = object()
VIDEO = object()
_LOG = b"time,gate,document\n2025-03-03T15:00:00Z,1,E10000001\n"
_GRAPH = {"nodes": {"a": {"task": "cover"}}, "edges": []}
_PASSWORD = "another long password"
_BODIES = {
    "POST /login": {"data": {"name": "{account}", "password": "{password}"}},
    "POST /kiosk/pair": {"data": {"code": "{code}"}},
    "POST /kiosk/challenges/{challenge}": {"files": {"frames": PHOTO}},
    "POST /api/search": {"files": {"photo": PHOTO}},
    "POST /api/verify": {"files": {"document": PHOTO, "live": PHOTO}},
    "POST /api/people/{person}/merge": {"json": {"other": "{other}"}},
    "POST /api/people/{person}/undo": {"json": {"other": "{other}", "release": True}},
    "POST /api/people/{person}/split": {"json": {"visits": ["{sighting}"]}},
    "POST /api/people/{person}/unhold": {"json": {"visits": ["{sighting}"]}},
    "PUT /api/people/{person}/mark": {"json": {"kind": "confirmed", "until": "2025-07-31"}},
    "POST /api/people/{person}/notes": {"json": {"text": "more"}},
    "POST /api/cases/find": {"json": {"find": "{person}"}},
    "POST /api/prints": {"json": {"page": "people", "people": ["{person}"]}},
    "POST /api/watchlists": {"json": {"name": "another"}},
    "POST /api/watchlists/{watchlist}/entries": {"data": {"name": "From the count", "person": "{other}"}},
    "POST /api/watchlists/{watchlist}/import": {"files": {"files": PHOTO}},
    "PATCH /api/watchlists/{watchlist}/entries/{entry}": {"json": {"card": 7}},
    "PUT /api/alerts/{alert}": {"json": {"status": "confirmed"}},
    "PATCH /api/gates": {"json": {"gate": "{gate}", "offset": 1}},
    "POST /api/gates/import": {"files": {"file": ("log.csv", _LOG)}},
    "POST /api/gates/records": {"json": {"time": "2025-03-03T16:00:00Z", "gate": "1", "document": "E10000002"}},
    "PUT /api/gates/records/{record}/tie": {"json": {"person": "{person}", "visit": "{sighting}"}},
    "POST /api/gates/find": {"json": {"document": "{document}"}},
    "POST /api/gates/erase": {"json": {"document": "{document}"}},
    "POST /api/kiosks/codes": {"json": {"door": "{door}"}},
    "POST /api/screenings": {"content": VIDEO},
    "POST /api/jobs": {"content": VIDEO},
    "PUT /api/graphs/{name}": {"json": _GRAPH, "params": {"version": 1}},
    "POST /api/graph-checks": {"json": _GRAPH},
    "POST /api/graph-files": {"content": b'[nodes.a]\ntask = "cover"'},
    "PUT /api/password": {"json": {"current": "{password}", "password": _PASSWORD}},
    "POST /api/accounts": {"json": {"name": "another", "role": "viewer", "password": _PASSWORD}},
    "PUT /api/accounts/{name}/role": {"json": {"role": "officer"}},
    "PUT /api/accounts/{name}/password": {"json": {"password": _PASSWORD}},
    "POST /api/tokens": {"json": {"account": "{account}", "label": "another"}},
    "GET /socket.io/": {"params": {"EIO": 4, "transport": "polling"}},
}


class Route(NamedTuple):
    name: str
    """Its method and path, as the application has them."""
    template: dict
    """Arguments for a client's `request`, with `{person}` and the like in their texts."""
    cursors: set[str]

    @property
    def fields(self):
        return {field for text in _texts(self.template) for _, field, _, _ in Formatter().parse(text) if field}

    def send(self, client, ids, site, **query):
        """Name these `ids`, and upload the files of `site`."""
        arguments = _filled(self.template, ids, site)
        return client.request(**arguments | {"params": arguments["params"] | query})


def every_route(served):
    """One with filters comes with them and without. It fails on a body or a query of which this file knows nothing."""
    app = served.server._config.app._app
    described = app.openapi()["paths"]
    for route in iter_route_contexts(app.routes):
        path = _MOUNTS.get(route.path, route.path)
        url = path
        for written, meant in (_FIXED | _RENAMED).items():
            url = url.replace(written, meant)
        for method in ["GET"] if route.path in _MOUNTS else route.methods - {"HEAD"}:
            name = f"{method} {path}"
            parameters = described.get(path.replace(":path}", "}"), {}).get(method.lower(), {}).get("parameters", ())
            queries = {own["name"]: own["required"] for own in parameters if own["in"] == "query"}
            assert queries.keys() <= {*_QUERIES, *_NAMING_NOTHING, *_CURSORS}, f"say what {name} takes in its query"
            assert name in _BODIES or not getattr(route, "body_field", None), f"give {name} a body"
            every = {query: _QUERIES[query] for query in queries if query in _QUERIES}
            needed = {query: value for query, value in every.items() if queries[query]}
            for params in [needed] if needed == every else [needed, every]:
                template = {"method": method, "url": url, "params": params} | _BODIES.get(name, {})
                yield Route(name, template, queries.keys() & _CURSORS)


def _texts(value):
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)
    elif isinstance(value, str):
        yield value


def _filled(value, ids, site):
    if isinstance(value, dict):
        return {key: _filled(part, ids, site) for key, part in value.items()}
    if isinstance(value, list):
        return [_filled(part, ids, site) for part in value]
    if value is PHOTO:
        return "photo.jpg", site.photo.tobytes()
    if value is VIDEO:
        return site.video.read_bytes()
    return value.format_map(ids) if isinstance(value, str) else value
