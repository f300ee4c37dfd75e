"""A scratch store that seems to hold millions of synthetic people, each seen once, beside what is written to it."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from pathlib import Path

import numpy as np

from facestream.accuracy.look_alikes import look_alikes, mean_square_between
from facestream.documents.retention import put_retention_days
from facestream.index.space import Space, unit
from facestream.matching.fits import Fit, put_first_fit, put_space
from facestream.records import Box, Calibration, Floats, Link, PersonId, Reason, Sighting, SightingId
from facestream.store.contract import CodeBatch
from facestream.store.journal import Commit
from facestream.store.sqlite.store import SqliteStore
from facestream.times import DAY, END_OF_TIME, SECOND

# Each block has a seed of its own, so any stranger can be drawn again instead of being kept.
_BLOCK = 32
_BLOCKS_AT_ONCE = 256
_PREFIX = "stranger "
_NOWHERE = Box(0, 0, 1, 1)
_QUALITY = 0.5


class Strangers:
    """Synthetic people, each with one sighting. Their ids count up from 0, and only their codes are kept.

    They are drawn from a Gaussian like `features`, of which `people` says whose each is. With a `calibration`, the
    first few are look-alikes, so that their highest scores with `features` are as common as it says.
    """

    def __init__(
        self,
        count: int,
        features: Floats,
        space: Space,
        seed: int,
        people: Sequence[Hashable] = (),
        calibration: Calibration | None = None,
    ) -> None:
        self.count = count
        self.space = space
        self._seed = seed
        rows_of = defaultdict(list)
        for row, person in enumerate(people or range(len(features))):
            rows_of[person].append(row)
        rows = list(rows_of.values())
        self._look_alikes = features[:0]
        if calibration:
            self._look_alikes = look_alikes(count, features, rows, space, calibration, seed)[:count]
        self._mean = features.mean(axis=0)
        variances, axes = np.linalg.eigh(_covariance(features - self._mean, rows))
        self._spread = (axes * np.sqrt(variances.clip(0))).T.astype(np.float32)
        self.codes = [CodeBatch(0, ids, space.codes(space.vectors(batch))) for ids, batch in self.batches()]

    def batches(self) -> Iterator[tuple[range, Floats]]:
        """Yield everyone's ids and features, a batch at a time. The features are not scaled to length one."""
        for start in range(0, self.count, _BLOCK * _BLOCKS_AT_ONCE):
            ids = range(start, min(start + _BLOCK * _BLOCKS_AT_ONCE, self.count))
            noise = np.vstack([self._noise(first // _BLOCK, _BLOCK) for first in ids[::_BLOCK]])
            features = self._mean + noise[: len(ids)] @ self._spread
            alike = self._look_alikes[ids.start : ids.stop]
            features[: len(alike)] = alike
            yield ids, features

    def feature(self, number: int) -> Floats:
        """Draw one stranger's feature again, scaled to length one."""
        if number < len(self._look_alikes):
            return unit(self._look_alikes[number])
        block, row = divmod(number, _BLOCK)
        noise = self._noise(block, row + 1)[-1]
        return unit(self._mean + noise @ self._spread)

    def _noise(self, block: int, rows: int) -> Floats:
        return np.random.default_rng((self._seed, block)).standard_normal((rows, len(self._mean)), np.float32)


def _covariance(centred: Floats, people: Sequence[list[int]]) -> Floats:
    """Estimate the covariance of the population that these features come from. `people` holds each one's rows.

    Their own covariance leans towards the very people in it, so strangers drawn from it would resemble them. It is
    blended with a round one, until strangers' scores spread as widely as those between different people do.
    """
    count, dimensions = centred.shape
    own = centred.T @ centred / count
    round_ = np.eye(dimensions, dtype=np.float32) * np.trace(own) / dimensions
    # Each is the mean square of the scores that it would give.
    with_own = float((own * own).sum())
    with_round = float((own * round_).sum())
    between_people = mean_square_between(centred, people)
    share = np.clip((between_people - with_round) / max(with_own - with_round, 1e-12), 0, 1)
    return np.asarray(share * own + (1 - share) * round_, np.float32)


class CrowdedStore(SqliteStore):
    """A SQLite store whose reads for matching also find the strangers, who are never written. Nothing expires."""

    def __init__(self, folder: Path, strangers: Strangers, fit: Fit) -> None:
        super().__init__(folder, lambda: -END_OF_TIME, SECOND)
        self._strangers = strangers
        self.relinked: dict[SightingId, Link] = {}
        """Strangers whom the writer took for somebody else."""
        put_space(self, strangers.space)
        put_first_fit(self, fit)
        put_retention_days(self, END_OF_TIME / DAY)

    def apply(self, commit: Commit) -> None:
        super().apply(commit)
        self.relinked |= {id_: link for id_, link in commit.links.items() if self._is_stranger(id_)}

    def count_people(self) -> int:
        return super().count_people() + self._strangers.count - len(self.relinked)

    def count_visits(self) -> int:
        return super().count_visits() + self._strangers.count

    def codes(self, space: str, shard: int = 0, shards: int = 1) -> Iterator[CodeBatch]:
        yield from self._strangers.codes
        yield from super().codes(space)

    def owners(self, ids: Collection[SightingId]) -> dict[SightingId, PersonId]:
        return super().owners(ids) | {id_: self._link(id_).person for id_ in ids if self._is_stranger(id_)}

    def sightings_of(self, people: Collection[PersonId]) -> list[Sighting]:
        stranger_ids = {int(person.removeprefix(_PREFIX)) for person in people if is_stranger(person)}
        # A relinked stranger belongs to whoever the link now names, and no longer to themselves.
        return super().sightings_of(people) + [
            self._sighting(id_) for id_ in stranger_ids.union(self.relinked) if self._link(id_).person in people
        ]

    def _is_stranger(self, sighting: SightingId) -> bool:
        return 0 <= sighting < self._strangers.count

    def _link(self, stranger: SightingId) -> Link:
        return self.relinked.get(stranger) or Link(f"{_PREFIX}{stranger}", Reason.NEW, 0, 0)

    def _sighting(self, id_: SightingId) -> Sighting:
        boxes = (_NOWHERE,) * 3
        feature = self._strangers.feature(id_)
        return Sighting(id_, f"{_PREFIX}{id_}", "", 0, 0, *boxes, _QUALITY, feature, 0, self._link(id_), indexed=True)


def is_stranger(person: PersonId) -> bool:
    """Whether a person is one of the synthetic strangers."""
    return person.startswith(_PREFIX)
