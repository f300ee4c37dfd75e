from crowding import Crowd, topology

from facestream.storm.testing import LocalTopology


def test_each_camera_gets_one_figure_a_minute(frame_of):
    with LocalTopology(topology) as local:
        local.send("gate-a", "2025-03-03T09:00:00Z", frame_of("s5"))
        local.send("gate-a", "2025-03-03T09:00:10Z", frame_of("s5", "s6", "s10"))
        local.send("gate-b", "2025-03-03T09:00:10Z", frame_of("s11", "s12"))
        local.drain()
        assert local.emitted("largest") == []
        local.advance(120)
        assert sorted(local.emitted("largest"), key=str) == [Crowd("gate-a", 3), Crowd("gate-b", 2)]
        assert local.site.report().people == []
