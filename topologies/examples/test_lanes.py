from lanes import topology

from facestream.storm.testing import LocalTopology


def test_events_name_the_lanes_and_nobody_is_seen_through_the_window(frame_of):
    with LocalTopology(topology) as local:
        local.send("gate-a", "2025-03-03T09:00:00Z", frame_of("s5", "s6", "s10", "s11"))
        local.drain()
    assert sorted(event["fields"]["lane"] for event in local.emitted("events")) == [1, 2, 3]
