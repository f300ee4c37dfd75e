"""How long a shard takes to load its share of the codes from HBase, with cold caches, beside a bare scan of them all.

    tools/sandbox -- python benchmarks/shard_start.py [CODES]

The codes are random, and are written straight into their blocks.
"""

import sys
from contextlib import closing
from uuid import uuid4

import happybase
import numpy as np
from filling import DAYS, space_at
from hall_on_cluster import empty_caches
from reference_site import timed
from timing import random_codes

from facestream import Site
from facestream.chunks import in_chunks
from facestream.matching.shortlists import Shard
from facestream.store.hbase.code_blocks import Code, changed_blocks
from facestream.store.hbase.rows import key
from facestream.store.hbase.tables import Table
from facestream.times import DAY, wall_clock

AT_ONCE = 50_000


def fill_blocks(site, count):
    tables = site._opened.session.store.tables
    space = space_at(site)
    for day in range(wall_clock() // DAY - DAYS + 1, wall_clock() // DAY + 1):
        ids = np.random.default_rng(day).integers(1, 1 << 63, count // DAYS).tolist()
        codes = random_codes(len(ids), space.bits, day)
        for turns in in_chunks(range(len(ids)), AT_ONCE):
            added = (Code(ids[turn], key(day, turn, 0), space.version.encode(), bytes(codes[turn])) for turn in turns)
            tables.write(Table.INDEX, changed_blocks(tables, added))


def scan_all(settings):
    address = settings.cluster.hbase
    with closing(happybase.Connection(address.host, address.port, table_prefix=settings.site)) as connection:
        for _ in connection.table(Table.INDEX).scan(batch_size=128):
            pass


def main(count="6000000"):
    with Site(site=f"shards{uuid4().hex[:8]}") as site:
        fill_blocks(site, int(count))
        empty_caches(site.settings)
        print(f"{int(count):,} codes. A bare scan: {timed(lambda: scan_all(site.settings)):.1f} s", flush=True)
        query = random_codes(1, space_at(site).bits)
        for shards in (1, 2, 4):
            empty_caches(site.settings)
            shard = Shard(site._opened.session.store, site.settings, 0, shards)
            seconds = timed(lambda: shard.search(query))  # noqa: B023 (called at once)
            print(f"One shard of {shards}: {len(shard._loaded()):,} codes in {seconds:.1f} s", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
