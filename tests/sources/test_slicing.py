from facestream.records import Frame
from facestream.sources.slicing import cut, sample
from facestream.times import Spans


def sliced(milliseconds, covered=(), within=None):
    sampled = sample(((time * 1000, None) for time in milliseconds), 5, Spans(covered))
    pieces = cut((Frame(*pair) for pair in sampled), "source", "gate", 5, within)
    return [(s.start // 1000, s.end // 1000, [frame.time // 1000 for frame in frames]) for s, frames in pieces]


def test_five_frames_a_second_in_slices_cut_on_the_clock():
    assert sliced(range(1330, 2500, 40)) == [(1200, 2000, [1330, 1410, 1610, 1810]), (2000, 2600, [2010, 2210, 2410])]


def test_a_gap_in_time_makes_no_slices():
    assert sliced([0, 9100]) == [(0, 2000, [0]), (8000, 9200, [9100])]


def test_a_file_is_cut_the_same_way_in_parts_and_when_resumed():
    whole = sliced(range(500, 7000, 70), within=(500_000, 7_000_000))
    head = sliced(range(500, 4000, 70), within=(500_000, 4_000_000))
    assert head + sliced(range(4000, 7000, 70), within=(4_000_000, 7_000_000)) == whole
    assert head + sliced(range(500, 7000, 70), covered=[(500_000, 4_000_000)], within=(500_000, 7_000_000)) == whole


def test_each_slice_names_the_one_before():
    pieces = cut((Frame(time * 1_000_000, None) for time in (0, 3, 9)), "source", "gate", 5)
    assert [piece.previous for piece, _ in pieces] == [None, 0, 2_000_000]
