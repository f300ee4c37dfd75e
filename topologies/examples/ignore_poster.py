"""A bolt between `detect` and `embed` that drops the faces in one part of a camera's picture."""

from dataclasses import replace

from facestream.storm import Box, Paths, Stage, counting_topology

POSTERS = {"gate-a": Box(x=0, y=0, width=200, height=448)}


class IgnorePoster(Stage[Paths, Paths]):
    def handle(self, record: Paths) -> Paths:
        poster = POSTERS.get(record.slice.camera)
        if poster is None:
            return record
        kept = [path for path in record.paths if any(glimpse.box.overlap(poster) < 0.5 for glimpse in path)]
        return replace(record, paths=kept)


topology = counting_topology(after={"detect": IgnorePoster})
