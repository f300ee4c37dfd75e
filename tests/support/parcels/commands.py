from contextlib import closing

from facestream.cli.options import Data
from facestream.features import FEATURES
from facestream.session.opening import open_site
from facestream.settings import load_settings
from facestream.times import wall_clock
from parcels import PARCELS


def parcels(data: Data = None) -> None:
    """List the parcels."""
    with closing(open_site(load_settings(data=data), wall_clock, FEATURES, create=False)) as site:
        for parcel in PARCELS.scan(site.session.store).values():
            print(parcel.contents)
