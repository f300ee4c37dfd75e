"""The topology's writer and shards, without Storm."""

from dataclasses import replace

from synthetic import SPACE

from facestream.features import FEATURES
from facestream.matching.shortlists import Shard, merged
from facestream.session.feature import parts_of
from facestream.writer.writer import Writer


class Topology:
    """The topology's last stages, without Storm."""

    def __init__(self, bench):
        self.bench = bench
        self.shards = [Shard(bench.store, bench.settings, number, 2) for number in range(2)]
        self.catch_up()
        self.restart_writer()

    def restart_writer(self):
        session = self.bench.opened.session
        self.writer = Writer(session.store, session.settings, session.clock, parts_of(FEATURES), in_topology=True)

    def catch_up(self):
        for shard in self.shards:
            shard.follow_journal()

    def shortlist(self, vector):
        return merged([shard.search(SPACE.codes(vector)[None])[0] for shard in self.shards], 32)

    def add(self, *observations):
        for observation in observations:
            faces = [replace(f, shortlist=self.shortlist(SPACE.vectors(f.feature))) for f in observation.faces]
            self.writer.add(replace(observation, faces=tuple(faces)))
        self.writer.run_housekeeping()
