"""Two bolts in the count: one blurs a window out of every frame, and one puts each face's lane in its event."""

from dataclasses import replace

import cv2

from facestream.storm import Faces, Frame, Frames, Stage, counting_topology

WINDOW = slice(0, 448), slice(600, 800)
LANE_WIDTH = 200


class BlurWindow(Stage[Frames, Frames]):
    # Every frame is decoded and encoded again, so it needs as many tasks as `detect`.
    par = 2

    def handle(self, record: Frames) -> Frames:
        return replace(record, frames=[blurred(frame) for frame in record.frames])


def blurred(frame: Frame) -> Frame:
    image = frame.image
    # A damaged frame goes on as it is, and `detect` makes a dead letter of it.
    if image is None or not image[WINDOW].size:
        return frame
    image = image.copy()
    image[WINDOW] = cv2.blur(image[WINDOW], (99, 99))
    return frame.with_image(image)


class NameLane(Stage[Faces, Faces]):
    def handle(self, record: Faces) -> Faces:
        faces = [face.with_fields(lane=1 + face.box.x // LANE_WIDTH) for face in record.faces]
        return replace(record, faces=faces)


topology = counting_topology(after={"frames": BlurWindow, "embed": NameLane})
