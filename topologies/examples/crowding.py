"""A topology of its own, which recognises and stores nobody: the most faces that each camera saw in each minute."""

from dataclasses import dataclass
from typing import Any

from facestream.storm import Bolt, DetectBolt, FrameSpout, Grouping, Paths, Record, Stage, topology_of


@dataclass(frozen=True)
class Crowd(Record):
    camera: str
    faces: int


class CountFaces(Stage[Paths, Crowd]):
    def handle(self, record: Paths) -> Crowd:
        return Crowd(record.slice.camera, len(record.paths))


class LargestCrowd(Bolt):
    outputs = (Crowd,)
    tick_seconds = 60

    def initialize(self, storm_conf: dict[str, Any], context: dict[str, Any]) -> None:
        self.most: dict[str, int] = {}

    def process(self, tup: Any) -> None:
        # A slice can come twice, which would change a sum but not the largest.
        crowd = Crowd.of(tup)
        self.most[crowd.camera] = max(crowd.faces, self.most.get(crowd.camera, 0))

    def process_tick(self, tup: Any) -> None:
        for camera, faces in self.most.items():
            self.emit(Crowd(camera, faces))
        self.most = {}


frames = FrameSpout.spec("frames")
detect = DetectBolt.spec("detect", [frames], par=2)
count = CountFaces.spec("count", [detect])
# All of one camera's counts must meet at one task.
largest = LargestCrowd.spec("largest", {count: Grouping.fields("camera")}, par=2)
topology = topology_of(frames, detect, count, largest)
