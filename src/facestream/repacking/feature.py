"""What repacking registers: its part in the writer, its command, and its check for `doctor`."""

from collections.abc import Iterator

from facestream.documents.per_model import REPACK
from facestream.matching.fits import read_fit
from facestream.records import decoded
from facestream.repacking.keeper import RepackKeeper
from facestream.session.feature import Feature, Finding, Level
from facestream.session.session import Session
from facestream.watchlists.listings import all_watchlists, saved_features

_MOST_NAMED = 10


def _check_repack(session: Session) -> Iterator[Finding]:
    repack = REPACK.get(session.store)
    if repack is None:
        return
    if repack.is_clearing:
        text = "The features that a repack left over are being deleted. Every count and command goes on with that."
    else:
        text = (
            f"A repack to {repack.pack} is under way, so its features are kept too. If it is not running, finish it "
            "with the command that began it, or run 'facestream repack --abandon'."
        )
    yield Finding("repack", Level.ADVICE, text)


def _check_blank_listings(session: Session) -> Iterator[Finding]:
    fit = read_fit(session.store)
    if not (fit and fit.eras):
        return
    for watchlist in all_watchlists(session.store):
        blank = [
            id_
            for page in saved_features(session.store, watchlist.id)
            for id_, features in page.items()
            if features.expires > session.clock() and not decoded(features.by_photo.values()).any()
        ]
        if blank:
            text = (
                f"On {watchlist.name}, the entries whose photos a repack could not read match nobody "
                f"({len(blank):,}, such as {', '.join(blank[:_MOST_NAMED])}). "
                "Remove each, and add it with a better photo."
            )
            yield Finding("repack", Level.PROBLEM, text)


REPACKING = Feature(
    "repacking",
    part=RepackKeeper,
    checks=[_check_repack, _check_blank_listings],
    commands=["facestream.cli.repack:repack"],
)
