"""What a site's store must remember before its topology starts."""

from facestream.session.layout import remember_layout
from facestream.session.opening import OpenSite
from facestream.session.refitting import keep_code_length
from facestream.session.zone import remember_zone


def prepare_site(site: OpenSite) -> None:
    """Have the store take over the submitter's pack, zone, cameras and rules, which no bolt may set."""
    keep_code_length(site.session, site.pinned, site.client)
    site.pinned.remember_pack()
    remember_zone(site.session)
    remember_layout(site.session)
