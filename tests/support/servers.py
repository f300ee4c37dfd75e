"""Looking into the sandbox's servers with their own clients."""

import os
from functools import cache

import happybase
import hdfs

from facestream import Site
from facestream.store.hbase.tables import Table

CONFIG = os.environ.get("FACESTREAM_CONFIG") if "SANDBOX_DIR" in os.environ else None
KAFKA = "127.0.0.1:9092"


def hdfs_client():
    return hdfs.InsecureClient("http://127.0.0.1:9870", user="facestream")


def hbase_table(site, name):
    return happybase.Connection("127.0.0.1").table(f"{site}_{name}")


@cache
def _make_tables(site):
    Site(config=CONFIG, site=site).close()


def empty_site(site):
    """Far quicker than making tables."""
    _make_tables(site)
    for name in Table:
        table = hbase_table(site, name)
        with table.batch() as batch:
            for key, _ in table.scan():
                batch.delete(key, ["d"])
        table.connection.close()
    hdfs_client().delete(f"/facestream/{site}", recursive=True)


def crop_folders(site):
    return sorted({path.split("/")[-2] for path in crop_files(site)})


def crop_files(site):
    client, root = hdfs_client(), f"/facestream/{site}"
    return (
        [f"{folder}/{name}" for folder, _, names in client.walk(root) for name in names]
        if client.status(root, False)
        else []
    )


def stored_bytes(site):
    """Every cell and file that the servers would return. HBase drops deleted cells from its files later."""
    found = [value for name in Table for _, cells in hbase_table(site, name).scan() for value in cells.values()]
    for path in crop_files(site):
        with hdfs_client().read(path) as file:
            found.append(file.read())
    return b"".join(found)
