"""What repacking registers: its part in the writer, its command, and its check for `doctor`."""

from collections.abc import Iterator

from facestream.documents.per_model import REPACK
from facestream.repacking.keeper import RepackKeeper
from facestream.session.feature import Feature, Finding, Level
from facestream.session.session import Session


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


REPACKING = Feature("repacking", part=RepackKeeper, checks=[_check_repack], commands=["facestream.cli.repack:repack"])
