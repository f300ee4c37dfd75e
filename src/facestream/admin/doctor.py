"""Checking a site: its models, services, error rates, cameras, clocks and disk. Each finding is a sentence."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from facestream.accuracy.fit import expected_rate
from facestream.accuracy.sampling import FEWEST_FACES
from facestream.accuracy.self_fit import SELF_CHECK, SelfCheck
from facestream.admin.backup import abandoned_copies
from facestream.admin.census import Census, estimate_census, take_census
from facestream.admin.spot_check import spot_check
from facestream.cameras.faults import Trouble
from facestream.cameras.health import CameraHealth, judge_cameras
from facestream.documents.retention import SiteClock, audit_retention_of, retention_of
from facestream.errors import FacestreamError, needs_extra
from facestream.index import HammingIndex
from facestream.index.gpu import card
from facestream.inference.worker import try_models
from facestream.matching.fits import Fit, read_fit, space_of
from facestream.matching.thresholds import share_missed, threshold
from facestream.quotas.findings import check_quotas
from facestream.records import Flaw
from facestream.reports import phrases
from facestream.session.feature import Feature, Finding, Level
from facestream.session.inference import Inference
from facestream.session.pinned_pack import PinnedPack
from facestream.session.retention import describe_jump, describe_unheeded_setting
from facestream.session.session import Session
from facestream.session.windows import choose_window
from facestream.store.contract import SMALL_SITE
from facestream.times import DAY
from facestream.writer import ledger

# A pack is too weak when the threshold leaves out this share of first returns.
_MOST_MISSED = 1 / 3
_MOST_TURNED_AWAY = 0.5
_FEWEST_JUDGED = 20
_ADVICE = {
    Flaw.SMALL: "zoom in, move the camera closer, or lower smallest_face",
    Flaw.UNCERTAIN: "check the light, and whether faces are covered",
    Flaw.CUT_OFF: "aim the camera so that people pass through the middle",
    Flaw.TURNED: "aim the camera along the way that people walk",
    Flaw.BLURRED: "check the focus, add light, or shorten the exposure",
    Flaw.UNREADABLE: "check the focus, the light and the picture's quality, and that the camera is upright",
    Flaw.REFLECTED: "set a region that leaves out the glass",
}


@dataclass
class Diagnosis:
    """What `doctor` found, and the figures behind it. `turned_away` counts faces by camera and cause."""

    findings: list[Finding] = field(default_factory=list)
    people: int = 0
    """In the window."""
    visits_a_day: float = 0
    threshold: float | None = None
    wrong_links_a_day: float | None = None
    missed_returns: float | None = None
    turned_away: dict[str, dict[str, int]] = field(default_factory=dict)

    @property
    def problems(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level is Level.PROBLEM]


def diagnose(
    session: Session, features: Sequence[Feature], pinned: PinnedPack, inference: Inference, *, thorough: bool = False
) -> Diagnosis:
    """Run every check of a site, those of its features included.

    A large site is judged by its summaries and by samples, unless the check is to be `thorough`.
    """
    window = choose_window(session)
    cameras = judge_cameras(session, may_connect=True)
    reads_all = thorough or session.store.count_people() <= SMALL_SITE
    census = take_census(session, window) if reads_all else estimate_census(session, window, cameras)
    diagnosis = Diagnosis(people=census.people, visits_a_day=census.visits.total() / max(len(census.visits), 1))
    turned_away = ledger.turned_away(session.store, since=window.start)
    diagnosis.turned_away = {camera: dict(causes.most_common()) for camera, causes in turned_away.items()}
    findings = diagnosis.findings
    findings.append(_attempt("models", partial(_models, session, pinned, inference)))
    findings += _pool(inference)
    if session.settings.device == "cuda":
        findings.append(_attempt("search", _gpu))
    findings += _services(session)
    findings += _matching(session, pinned, census, diagnosis)
    findings += _cameras(cameras, census, diagnosis)
    findings += _clocks(census)
    findings += _retention(session, census)
    for feature in features:
        for check in feature.checks:
            findings += check(session)
    findings += check_quotas(session, features)
    findings += _store(session, reads_all)
    findings += _disk(session)
    return diagnosis


def _attempt(topic: str, check: Callable[[], str]) -> Finding:
    """Make a finding of a check: its sentence if it returns, or a problem if it raises FacestreamError."""
    try:
        return Finding(topic, Level.FINE, check())
    except FacestreamError as error:
        message = str(error)
        return Finding(topic, Level.PROBLEM, message[0].upper() + message[1:])


def _models(session: Session, pinned: PinnedPack, inference: Inference) -> str:
    recipe = inference.recipe
    embedder = pinned.pack.embedder
    with inference.workers() as pool:
        feature = pool.submit(try_models, recipe).result()
    if fit := read_fit(session.store):
        # This raises if the store's space does not suit the embedder's features.
        space_of(session.store, fit.space).vectors(feature)
    where = " in the pool" if session.settings.pool else f", its embedder on {embedder.runtime}"
    return f"The pack {pinned.pack.name} runs{where}. Licence: {embedder.licence}."


def _pool(inference: Inference) -> Iterator[Finding]:
    """Yield a finding for each inference server. If none can be asked, the finding on the models says why."""
    with suppress(FacestreamError):
        for status in inference.server_statuses():
            if status.problem:
                yield Finding("pool", Level.PROBLEM, f"{status.server} cannot be used: {status.problem}.")
                continue
            versions = f"version{'s' * (len(status.versions) > 1)} {', '.join(map(str, status.versions))}"
            yield Finding("pool", Level.FINE, f"{status.server} serves {versions}{', over TLS' * status.encrypted}.")


def _gpu() -> str:
    HammingIndex(256, "cuda")
    return f"The search runs on {card().device.name()}."


def _services(session: Session) -> Iterator[Finding]:
    if session.settings.cluster:
        with needs_extra("cluster"):
            from facestream.admin.services import CHECKS
        yield from (_attempt("services", partial(check, session.settings)) for check in CHECKS)
        if lost := ledger.lost_frames(session.store):
            yield Finding("services", Level.PROBLEM, ledger.describe_lost(lost))


def _matching(session: Session, pinned: PinnedPack, census: Census, diagnosis: Diagnosis) -> Iterator[Finding]:
    """Yield findings on the crowd, the threshold and the errors to expect, and put those figures in `diagnosis`."""
    finding = partial(Finding, "matching")
    rate = session.settings.false_match_rate
    up_to, about = ("", "") if census.is_exact else ("Up to ", "about ")
    yield finding(
        Level.FINE,
        f"{up_to}{phrases.counted(census.people, 'person', 'people')} in the window, "
        f"on {about}{phrases.counted(census.visits.total(), 'visit')}: "
        f"{diagnosis.visits_a_day:,.0f} on a day with any.",
    )
    if not census.is_exact:
        yield finding(Level.FINE, "Those figures, and the cameras', come from summaries. --thorough reads everyone.")
    fit = read_fit(session.store)
    if fit is None:
        yield finding(Level.PROBLEM, f"The pack has no calibration. Run 'facestream fit PHOTOS{pinned.pack_option}'.")
        return
    needed = threshold(fit.calibration, census.retained, rate)
    diagnosis.threshold = needed
    if needed == fit.calibration.floor:
        why = "that is the pack's floor"
    else:
        why = f"that holds false matches to {phrases.percent(rate)} of visits"
    searched = phrases.counted(census.retained, "person", "people")
    yield finding(Level.FINE, f"A match needs a score of {needed:.2f}. Among the {searched} retained, {why}.")
    wrong = diagnosis.visits_a_day * expected_rate(fit.calibration, needed, census.retained)
    diagnosis.wrong_links_a_day = wrong
    if wrong:
        yield finding(Level.FINE, f"Expect up to {_how_often(wrong)}. A lower false_match_rate means fewer.")
    diagnosis.missed_returns = share_missed(fit.calibration, needed)
    yield _missed_returns(diagnosis.missed_returns)
    yield _origin_of_rates(session, fit)


def _missed_returns(missed: float | None) -> Finding:
    finding = partial(Finding, "matching")
    if missed is None:
        return finding(Level.ADVICE, "The calibration saw too few returns to tell how many this threshold misses.")
    if missed > _MOST_MISSED:
        return finding(
            Level.PROBLEM,
            f"The pack is too weak for this crowd: it misses about {missed:.0%} of first returns. "
            "Use a stronger pack or better pictures, shorten the retention, or accept a higher false_match_rate.",
        )
    return finding(Level.FINE, f"Going by one picture a visit, about {missed:.0%} of first returns are missed.")


def _origin_of_rates(session: Session, fit: Fit) -> Finding:
    finding = partial(Finding, "matching")
    if fit.replacing:
        return finding(Level.ADVICE, "A fit is still re-hashing the store. The next count or search finishes it.")
    if fit.tightened:
        return finding(
            Level.ADVICE,
            f"The site tightened its calibration on {session.local(fit.tightened):%Y-%m-%d}, since its strangers score "
            "higher than that said. 'facestream fit' also fits the space, which can win back some returns.",
        )
    checked = (SELF_CHECK.get(session.store) or SelfCheck()).at
    held = f" They held when the site last checked them, on {session.local(checked):%Y-%m-%d}." if checked else ""
    if fit.fitted:
        return finding(Level.FINE, f"These rates come from the fit of {session.local(fit.fitted):%Y-%m-%d}.{held}")
    if checked:
        return finding(Level.FINE, f"These rates are the pack's defaults.{held}")
    return finding(
        Level.ADVICE,
        "These rates are the pack's defaults, and yours can be far worse. The site checks them by itself, and tightens "
        f"them if need be, once about {FEWEST_FACES:,} people have passed.",
    )


def _how_often(a_day: float) -> str:
    if a_day >= 1:
        return f"{phrases.counted(round(a_day), 'wrong link')} a day"
    return f"one wrong link in {phrases.counted(min(round(1 / a_day), 10_000), 'day')}"


def _cameras(cameras: Sequence[CameraHealth], census: Census, diagnosis: Diagnosis) -> Iterator[Finding]:
    """Yield each camera's faces, and then its faults."""
    faults = {camera.name: camera.faults for camera in cameras}
    for name in sorted({*faults, *census.sightings, *diagnosis.turned_away}):
        yield _faces_of(name, census, diagnosis)
        is_under_clocks = name in census.ahead or name in census.unset
        for fault in faults.get(name, ()):
            is_only_its_date = fault.cause in (Trouble.MISDATED, Trouble.CLOCK) and not fault.others
            if not (is_only_its_date and is_under_clocks):
                yield Finding("cameras", fault.level, fault.text)


def _faces_of(name: str, census: Census, diagnosis: Diagnosis) -> Finding:
    """Say how many faces a camera gave and turned away, with advice if it turned away most."""
    causes = diagnosis.turned_away.get(name, {})
    kept = census.sightings[name]
    refused = sum(causes.values())
    text = f"{name}: {'' if census.is_exact else 'about '}{phrases.counted(kept, 'sighting')}"
    if not refused:
        return Finding("cameras", Level.FINE, f"{text}, and no face turned away.")
    listed = ", ".join(f"{number:,} {cause}" for cause, number in causes.items())
    text += f", and {phrases.counted(refused, 'face')} turned away ({listed})."
    if refused < _FEWEST_JUDGED or refused / (refused + kept) <= _MOST_TURNED_AWAY:
        return Finding("cameras", Level.FINE, text)
    commonest = Flaw(next(iter(causes)))
    return Finding("cameras", Level.ADVICE, f"{text} That is most of them: {_ADVICE[commonest]}.")


def _clocks(census: Census) -> Iterator[Finding]:
    for cameras, when in ((census.ahead, "in the future"), (census.unset, "before 2005")):
        for name, number in sorted(cameras.items()):
            dated = f"{_sightings_found(number, census)} dated {when}"
            yield Finding("clocks", Level.PROBLEM, f"{name} has {dated}. Check its clock and time zone.")
    if not census.ahead and not census.unset:
        yield Finding("clocks", Level.FINE, "No sighting is dated in the future, or before 2005.")


def _sightings_found(number: int, census: Census) -> str:
    return f"{'' if census.is_exact else 'at least '}{phrases.counted(number, 'sighting')}"


def _retention(session: Session, census: Census) -> Iterator[Finding]:
    finding = partial(Finding, "retention")
    days = retention_of(session.store) / DAY
    if session.settings.given("retention_days") and session.settings.retention_days < days:
        yield finding(Level.PROBLEM, describe_unheeded_setting(session.settings.retention_days, days))
    else:
        yield finding(Level.FINE, f"Sightings are kept for {phrases.counted(days, 'day')}.")
    audit_days = audit_retention_of(session.store) / DAY
    yield finding(Level.FINE, f"The audit log is kept for {phrases.counted(audit_days, 'day')}.")
    if jump := describe_jump(session, SiteClock(session.store, session.clock).read()):
        yield finding(Level.ADVICE, jump)
    if census.stored_ahead:
        yield finding(
            Level.ADVICE,
            f"Stored under a clock that was ahead of today's: {_sightings_found(census.stored_ahead, census)}. "
            "They go when a whole retention has passed since the clock went back.",
        )


def _store(session: Session, reads_all: bool) -> Iterator[Finding]:
    is_on_one_machine = not session.settings.cluster
    faults = session.store.faults(thorough=reads_all)
    passed = "The records and the crops pass their checks."
    if is_on_one_machine and not reads_all:
        checked = spot_check(session.store)
        faults += (fault for fault in checked.faults if fault not in faults)
        passed = (
            "Officers' work and the other small records pass their checks, and no file of crops is cut short. "
            f"Of the sightings, {checked.sightings:,} from all through the store were read with their crops, and are "
            "whole. --thorough reads them all."
        )
    faults += (f"{path} holds faces from a backup that was cut off. Delete it." for path in abandoned_copies(session))
    yield from (Finding("store", Level.PROBLEM, fault) for fault in faults)
    if not faults and is_on_one_machine:
        yield Finding("store", Level.FINE, passed)


def _disk(session: Session) -> Iterator[Finding]:
    """On one machine, say whether the disk has room for what the store will grow to within its retention."""
    home = session.settings.data / session.settings.site
    if not session.settings.cluster and home.is_dir():
        used = sum(path.stat().st_size for path in home.rglob("*") if path.is_file())
        free = shutil.disk_usage(home).free
        # Crops are filed by their day of storing.
        days = max(len(list(home.glob("crops/*"))), 1)
        growth = used / days * max(session.settings.retention_days + 1 - days, 1)
        text = (
            f"The store takes {used / 1e6:,.0f} MB, and at this pace grows by {growth / 1e6:,.0f} MB "
            f"before deletion levels it. The disk has {free / 1e6:,.0f} MB free."
        )
        yield Finding("disk", Level.FINE if free > growth else Level.PROBLEM, text)
