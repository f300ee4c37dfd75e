"""Pairing records with faces at a busy, synthetic gate, where a wrong offset would tie everyone to their neighbour."""

import random
from collections import Counter

import pytest

from facestream.gates.faces import GateFace
from facestream.gates.pairing import Claim, pair
from facestream.records import Box
from facestream.store.contract import Glimpse
from facestream.times import SECOND

START = 1_741_000_000


def stay(who, start, seconds, width=90, left=200):
    start, end = round(start * SECOND), round((start + seconds) * SECOND)
    return GateFace(start, end, who, [Glimpse(start, who, "gate", start, end, Box(left, 0, width, width))])


def walking_by(chance, who, start):
    return stay(who, start, chance.uniform(0.3, 1.5), chance.randint(40, 100))


def in_the_next_lane(chance, who, start):
    return stay(who, start, chance.uniform(3, 6), left=600)


def like_a_traveller(chance, who, start):
    return stay(who, start, chance.uniform(3, 6))


def busy_gate(seed, count=500, ahead=20, gap=(8, 15), written=(1, 1), passer_by=walking_by, jump=0, drift=0):
    """Of the travellers, 8% are not seen, and a passer-by follows 10%. The log has whole seconds, up to one out."""
    chance = random.Random(seed)
    claims, faces = [], []
    time = START
    for number in range(count):
        time += chance.uniform(*gap)
        seconds = chance.uniform(3, 6)
        if chance.random() > 0.08:
            faces.append(stay(str(number), time, seconds, chance.randint(80, 110)))
        if chance.random() < 0.1:
            faces.append(passer_by(chance, f"passer-by {number}", time + chance.uniform(0, 11)))
        offset = ahead + drift * number / count + (jump if number > count / 2 else 0)
        logged = time + seconds * chance.uniform(*written) + offset + chance.uniform(-1, 1)
        claims.append(Claim(round(logged) * SECOND, str(number)))
    return sorted(claims), sorted(faces, key=lambda face: face.start)


def outcomes(claims, faces, **choices):
    pairs = zip(claims, pair(claims, faces, **choices), strict=True)
    return Counter("wrong" if own.face and own.face.person != claim.document else own.outcome for claim, own in pairs)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "gate",
    [
        {"ahead": 20},
        {"ahead": -20},
        {"ahead": 280},
        {"written": (0, 0)},
        {"written": (0, 1)},
        {"passer_by": in_the_next_lane},
        {"gap": (10, 12)},
        {"jump": 11},
        {"jump": -20},
        {"drift": 8},
    ],
    ids=lambda gate: "-".join(gate),
)
def test_most_are_tied_and_none_wrongly(gate, seed):
    found = outcomes(*busy_gate(seed, **gate))
    assert found["wrong"] == 0
    assert found["tied"] > 375


@pytest.mark.parametrize("ahead", [20, -20])
def test_the_offset_is_estimated(ahead):
    offsets = [own.offset for own in pair(*busy_gate(0, ahead=ahead)) if own.face]
    assert max(abs(offset - ahead * SECOND) for offset in offsets) <= SECOND


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "gate",
    [{"ahead": 310}, {"ahead": 490}, {"ahead": 3600}, {"ahead": 600, "gap": (10, 12)}, {"gap": (10, 10)}, {"count": 8}],
    ids=str,
)
def test_nothing_is_tied_where_the_offset_cannot_be_established(gate, seed):
    found = outcomes(*busy_gate(seed, **gate))
    assert found["no_offset"] > 0
    assert found.keys() <= {"no_offset", "no_face"}


def test_a_given_offset_ties_what_the_estimate_cannot():
    found = outcomes(*busy_gate(0, ahead=3600), given=3600 * SECOND)
    assert (found["wrong"], found["tied"] > 400) == (0, True)
    evenly = [stay(str(number), START + 10 * number, 4) for number in range(300)]
    claims = [Claim(face.end + 20 * SECOND, face.person) for face in evenly[100:200]]
    assert outcomes(claims, evenly) == {"no_offset": 100}
    assert outcomes(claims, evenly, given=20 * SECOND) == {"tied": 100}


@pytest.mark.parametrize("given", [-20, 9, 31])
def test_the_records_overrule_a_given_offset_that_is_wrong(given):
    found = outcomes(*busy_gate(0), given=given * SECOND)
    assert (found["wrong"], found["tied"] > 400) == (0, True)


def test_nothing_is_tied_among_passers_by_who_look_like_travellers_unless_the_risk_is_accepted():
    gate = busy_gate(0, passer_by=like_a_traveller)
    found = outcomes(*gate)
    assert (found["tied"], found["wrong"], found["crowded"] > 400) == (0, 0, True)
    assert outcomes(*gate, accepted_risk=0.02)["tied"] > 400


def test_two_faces_or_two_documents_at_once_are_ambiguous_but_a_document_read_twice_is_not():
    faces = [stay("a", 100, 4), stay("b", 200, 4), stay("beside b", 201, 3), stay("c", 300, 4), stay("d", 400, 4)]
    claims = [("a", 102), ("b", 202), ("c", 301), ("child of c", 303), ("d", 401), ("d", 403), ("unseen", 500)]
    found = pair([Claim(time * SECOND, who) for who, time in claims], faces, given=0, accepted_risk=1)
    assert [own.outcome for own in found] == ["tied", *["ambiguous"] * 3, "tied", "tied", "no_face"]


@pytest.mark.parametrize("seed", range(5))
def test_the_travellers_before_and_after_a_short_log_are_no_passers_by(seed):
    claims, faces = busy_gate(seed)
    found = outcomes(claims[100:160], [face for face in faces if "passer" not in face.person])
    assert (found["crowded"], found["wrong"], found["tied"] > 45) == (0, 0, True)
