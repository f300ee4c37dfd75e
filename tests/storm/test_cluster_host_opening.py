"""How a task on Storm opens its site."""

from unittest.mock import Mock

import pytest

from facestream import FacestreamError
from facestream.settings import load_settings
from facestream.store.hbase.tables import Table, Tables
from facestream.storm import cluster_host


def test_it_opens_the_real_store_for_writing_but_makes_no_table(tmp_path, monkeypatch):
    host = cluster_host.ClusterHost(load_settings(data=tmp_path, cluster={}))
    monkeypatch.setattr(cluster_host, "open_site", opening := Mock())
    monkeypatch.setattr(Tables, "existing", lambda _: list(Table)[1:])
    with pytest.raises(FacestreamError, match="lacks HashTable"):
        host.open_site()
    opening.assert_not_called()
    monkeypatch.setattr(Tables, "existing", lambda _: list(Table))
    host.open_site()
    # A site that is opened without it can be a scratch one.
    assert opening.call_args.kwargs["create"]
