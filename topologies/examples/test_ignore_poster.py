from ignore_poster import topology

from facestream.storm.testing import LocalTopology


def test_a_face_on_the_poster_is_not_counted(frame_of):
    with LocalTopology(topology) as local:
        local.send("gate-a", "2025-03-03T09:00:00Z", frame_of("s5", "s6"))
        local.send("gate-b", "2025-03-03T10:00:00Z", frame_of("s10"))
        local.drain()
        seen = [(sighting.camera, sighting.box.x // 200) for sighting in local.site.export()]
    assert seen == [("gate-a", 1), ("gate-b", 0)]
