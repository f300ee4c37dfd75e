"""Looking into the sandbox's servers with their own clients."""

import os
from collections import Counter
from contextlib import closing

import happybase
import hdfs

from facestream import Site
from facestream.store.hbase.tables import Table

CONFIG = os.environ.get("FACESTREAM_CONFIG") if "SANDBOX_DIR" in os.environ else None
KAFKA = "127.0.0.1:9092"
# Every scan steps over the cells that were deleted, so tables that are emptied again and again get slow.
EMPTYINGS_OF_A_TABLE = 20
_emptyings = Counter()


def hdfs_client():
    return hdfs.InsecureClient("http://127.0.0.1:9870", user="facestream")


def hbase_table(site, name):
    return happybase.Connection("127.0.0.1").table(f"{site}_{name}")


def _make_new_tables(site):
    with closing(happybase.Connection("127.0.0.1")) as hbase:
        for name in {f"{site}_{name}".encode() for name in Table} & set(hbase.tables()):
            hbase.delete_table(name, disable=True)
    Site(config=CONFIG, site=site).close()


def empty_site(site):
    """Far quicker than making tables."""
    if _emptyings[site] % EMPTYINGS_OF_A_TABLE == 0:
        _make_new_tables(site)
    _emptyings[site] += 1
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
