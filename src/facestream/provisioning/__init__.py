"""Listing, adding and removing the sites that share a data folder or a cluster."""

from facestream.provisioning.adding import add_site, change_quotas
from facestream.provisioning.listing import ListedSite, list_sites
from facestream.provisioning.removing import RemovalPlan, remove_site

__all__ = ["ListedSite", "RemovalPlan", "add_site", "change_quotas", "list_sites", "remove_site"]
