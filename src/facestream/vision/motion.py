"""Which parts of a picture have changed since faces were last looked for there."""

from collections.abc import Iterable

import cv2
import numpy as np

from facestream.records import Box, Image

# In the detector's pixels, where the smallest face is 20 across. Averaging a speck's pixels takes out sensor noise.
_SPECK = 4
_SPECKS_A_CELL = 2
_CELL = _SPECK * _SPECKS_A_CELL
_LEAST_CHANGE = 6
_MARGIN_CELLS = 2
# Of the 25 that the smallest face covers. Fewer are the codec's noise, or add up until they are enough.
_FEWEST_SPECKS = 5


class Motion:
    """Compares each picture with what was last seen at each place. The sides must be multiples of 32."""

    def __init__(self, first: Image) -> None:
        self._seen = _specks(first)

    def regions(self, picture: Image, faces: Iterable[Box]) -> list[Box]:
        """Give the regions that have changed, which from now on count as seen.

        Each holds a change, the whole of any of `faces` that the change touches, and a margin.
        """
        specks = _specks(picture)
        difference = cv2.absdiff(specks, self._seen).reshape(len(specks), -1)
        moved = cv2.threshold(difference, _LEAST_CHANGE, 255, cv2.THRESH_BINARY)[1]
        # Each speck has three colours.
        if cv2.countNonZero(moved) < 3 * _FEWEST_SPECKS:
            return []
        # For each cell, the share of it that has moved, from 0 to 255.
        shares = cv2.resize(moved, (picture.shape[1] // _CELL, len(picture) // _CELL), interpolation=cv2.INTER_AREA)
        cells = shares.copy()
        # A face that has changed anywhere is detected again whole.
        for x, y, width, height in faces:
            under = cells[y // _CELL : (y + height) // _CELL + 1, x // _CELL : (x + width) // _CELL + 1]
            under[:] = under.any()
        widened = cv2.dilate(cells, np.ones((2 * _MARGIN_CELLS + 1,) * 2, np.uint8))
        _, labels, bounds, _ = cv2.connectedComponentsWithStats(widened)
        changed_specks = np.bincount(labels.ravel(), shares.ravel()) * _SPECKS_A_CELL**2 / 255
        # The first component is the background.
        found = bounds[1:, :4][changed_specks[1:] >= _FEWEST_SPECKS]
        for x, y, width, height in found * _SPECKS_A_CELL:
            self._seen[y : y + height, x : x + width] = specks[y : y + height, x : x + width]
        return [Box(*region) for region in (found * _CELL).tolist()]


def _specks(picture: Image) -> Image:
    return np.asarray(cv2.resize(cv2.resize(picture, None, fx=0.5, fy=0.5), None, fx=0.5, fy=0.5))
