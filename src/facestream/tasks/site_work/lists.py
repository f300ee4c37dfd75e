"""Finding the watchlist that a template names."""

from facestream.errors import RefusedError
from facestream.session.opening import OpenSite
from facestream.watchlists.editing import find_list
from facestream.watchlists.listings import Watchlist, saved_features


def list_in_force(site: OpenSite, given: str) -> Watchlist:
    """Raises NotFoundError if there is no such list, and RefusedError if it is empty or all its entries expired."""
    site.client.sweep()
    watchlist = find_list(site.session, given)
    now = site.session.clock()
    pages = saved_features(site.session.store, watchlist.id)
    if not any(listing.expires > now for page in pages for listing in page.values()):
        raise RefusedError(f"the list {watchlist.name} has no entry, so nobody could be found", "empty_list")
    return watchlist
