"""Serves an H.264 MP4 over RTSP with a password. The system's Python runs it, for its GStreamer bindings.

rtsp_server.py FILE PORT USER PASSWORD basic|digest [PEM]

With a PEM file of a certificate and its key, it serves over TLS. It prints "ready" when it listens, and then
"right" or "wrong" for each password that it is sent.
"""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtsp", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import Gio, GLib, Gst, GstRtsp, GstRtspServer  # noqa: E402


class CountingAuth(GstRtspServer.RTSPAuth):
    def do_authenticate(self, context):
        answer = GstRtspServer.RTSPAuth.do_authenticate(self, context)
        if context.request.get_header(GstRtsp.RTSPHeaderField.AUTHORIZATION, 0)[1]:
            print("right" if context.token else "wrong", flush=True)
        return answer


path, port, user, password, method, *pem = sys.argv[1:]
Gst.init(None)
factory = GstRtspServer.RTSPMediaFactory()
factory.set_launch(f'( filesrc location="{path}" ! qtdemux ! rtph264pay name=pay0 config-interval=1 )')
permissions = GstRtspServer.RTSPPermissions()
for permission in ("media.factory.access", "media.factory.construct"):
    permissions.add_permission_for_role("viewer", permission, True)
factory.set_permissions(permissions)
token = GstRtspServer.RTSPToken()
token.set_string("media.factory.role", "viewer")
auth = CountingAuth()
if method == "digest":
    auth.set_supported_methods(GstRtsp.RTSPAuthMethod.DIGEST)
    auth.add_digest(user, password, token)
else:
    auth.add_basic(GstRtspServer.RTSPAuth.make_basic(user, password), token)
if pem:
    auth.set_tls_certificate(Gio.TlsCertificate.new_from_file(*pem))
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=port)
server.set_auth(auth)
server.get_mount_points().add_factory("/live", factory)
server.attach(None)
print("ready", flush=True)
GLib.MainLoop().run()
