"""`facestream fit`, `evaluate` and `doctor`."""

import json
import textwrap
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

import typer

from facestream.accuracy.fit import FitResult
from facestream.accuracy.stranger_pairs import FEWEST_FACES_TO_CHECK, TOLERATED, RateCheck, StrangersResult
from facestream.cli.options import Config, Data, Format, FormatOption, Models, Pack, Photos
from facestream.cli.progress import ProgressDisplay
from facestream.cli.terminal import say, show, show_table
from facestream.reports import phrases
from facestream.session.feature import Level
from facestream.session.pinned_pack import PackMismatchError
from facestream.site import Site

evaluate = typer.Typer(name="evaluate", help="Measure accuracy on labelled photos.", no_args_is_help=True)

Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the error curve: .png, .svg or .pdf.")]
_PHOTOS_NAMED = 5
_SUSPECTS_NAMED = 50
_FITTED_ON_PHOTOS = "The pack has no calibration, so one was fitted on these photos, without their labels."
_WIDTH = 100
_MARKS = {Level.FINE: ("", ""), Level.ADVICE: ("Advice: ", "yellow"), Level.PROBLEM: ("PROBLEM: ", "bold red")}


def fit(
    photos: Annotated[
        Path | None, typer.Argument(metavar="[PHOTOS]", help="Fit on these portraits, not on the stored sightings.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the change without making it.")] = False,
    form: FormatOption = Format.TABLE,
    pack: Pack = None,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Fit the space and the calibration to this site's own faces, with no labels."""
    display = ProgressDisplay()
    creates = bool(photos) and not dry_run
    with Site(data, models=models, config=config, pack=pack, create=creates) as site, display.shown():
        try:
            result = site.fit(photos, dry_run=dry_run, progress=display)
        except KeyboardInterrupt:
            say("Stopped. Nothing is lost: if re-hashing had begun, the next count or search finishes it.")
            raise typer.Exit(1) from None
    _name_unusable(result.unusable)
    if form is Format.JSON:
        _print_json(result)
    else:
        _show_fit(result)


@evaluate.command()
def pairs(
    photos: Photos,
    listing: Annotated[Path, typer.Argument(metavar="PAIRS", help="A list in the format of LFW's pairs.txt.")],
    plot: Plot = None,
    form: FormatOption = Format.TABLE,
    pack: Pack = None,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Tell same from different on listed pairs, by ten-fold cross-validation."""
    display = ProgressDisplay()
    with _site_to_judge(pack, data, models, config) as site, display.shown():
        result = site.evaluate_pairs(photos, listing, plot=plot, progress=display)
    _name_unusable(result.unusable)
    if result.fitted_on_photos:
        say("The pack has no space, so one was fitted on these photos, without their labels.")
    if form is Format.JSON:
        _print_json(result, "curve")
        return
    show(f"Accuracy: {result.accuracy:.2%} ± {result.standard_error:.2%}", "bold")
    show(f"{result.pairs:,} pairs in {result.folds} folds; the best threshold for them is {result.threshold:.2f}.")
    if result.dimensions < result.features:
        show(f"Without PCA, on {result.features} dimensions for {result.dimensions}: {result.accuracy_without_pca:.2%}")


@evaluate.command()
def stream(
    photos: Photos,
    strangers: Annotated[int, typer.Option(metavar="N", help="Synthetic people who are there beforehand.")] = 0,
    seed: Annotated[int, typer.Option(metavar="N", help="Of the visits' order, and of the strangers.")] = 1,
    plot: Plot = None,
    form: FormatOption = Format.TABLE,
    pack: Pack = None,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Count each photo as a visit, and compare the result with the labels."""
    display = ProgressDisplay()
    with _site_to_judge(pack, data, models, config) as site, display.shown():
        result = site.evaluate_stream(photos, strangers=strangers, seed=seed, plot=plot, progress=display)
    _name_unusable(result.unusable)
    if result.fitted_on_photos:
        say(_FITTED_ON_PHOTOS)
    if form is Format.JSON:
        _print_json(result, "curve")
        return
    crowd = f", among {result.strangers:,} synthetic strangers" if result.strangers else ""
    show(f"{phrases.counted(result.visits, 'visit')} of {phrases.counted(result.people, 'person', 'people')}{crowd}.")
    rows = (
        ("Visits credited to the wrong person", result.wrong_person),
        ("Returns missed", result.missed_return),
        ("People counted exactly", result.exact_count),
        ("Visits with no usable face", result.unseen),
    )
    show_table(("", "Share"), ((name, f"{share:.2%}") for name, share in rows))
    show(f"At the end a match needed {result.threshold:.2f}, for a false_match_rate of {result.false_match_rate:g}.")
    if result.strangers:
        show("The strangers' highest scores follow the calibration, which is extrapolated so far out.")


@evaluate.command()
def strangers(
    photos: Photos,
    form: FormatOption = Format.TABLE,
    pack: Pack = None,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Check that different people are taken for each other no more often than the calibration says."""
    display = ProgressDisplay()
    with _site_to_judge(pack, data, models, config) as site, display.shown():
        result = site.evaluate_strangers(photos, progress=display)
    _name_unusable(result.unusable)
    if result.fitted_on_photos:
        say(_FITTED_ON_PHOTOS)
    if result.suspects:
        say("These are far too alike for strangers. They count as errors, unless you put them in one folder:", "yellow")
    for suspect in result.suspects[:_SUSPECTS_NAMED]:
        say(f"  {suspect.score:.2f}  {suspect.photo}  {suspect.other}")
    if len(result.suspects) > _SUSPECTS_NAMED:
        say(f"  ... and {len(result.suspects) - _SUSPECTS_NAMED:,} more pairs.")
    if form is Format.JSON:
        print(json.dumps([asdict(check) for check in result.rates], indent=1))
    else:
        _show_strangers(result)


def doctor(
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Read every record and crop, however large the site.")
    ] = False,
    form: FormatOption = Format.TABLE,
    pack: Pack = None,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Check the models, services, error rates, cameras, clocks and disk. Exits 1 on a problem."""
    with Site(data, models=models, config=config, pack=pack, create=False) as site:
        diagnosis = site.doctor(thorough=thorough)
    if form is Format.JSON:
        _print_json(diagnosis)
    else:
        for topic, findings in groupby(diagnosis.findings, key=lambda finding: finding.topic):
            show(topic.capitalize(), "bold")
            for finding in findings:
                show_finding(finding.level, finding.text, indent="  ")
    if diagnosis.problems:
        raise typer.Exit(1)


def show_finding(level: Level, text: str, indent: str) -> None:
    """Print a finding, wrapped, and marked if it is advice or a problem."""
    mark, style = _MARKS[level]
    lines = textwrap.wrap(mark + text, _WIDTH, break_long_words=False, break_on_hyphens=False)
    show(indent + f"\n{indent}  ".join(lines), style)


def _site_to_judge(pack: str | None, data: Path | None, models: Path | None, config: Path | None) -> Site:
    """Open the site with its own fit or, if `pack` is not the site's, an empty scratch site with that pack."""
    try:
        return Site(data, models=models, config=config, pack=pack, create=False)
    except PackMismatchError:
        return Site(data, models=models, config=config, pack=pack, scratch=True)


def _show_strangers(result: StrangersResult) -> None:
    pairs = phrases.counted(result.rates[0].pairs, "pair")
    show(f"{result.faces:,} faces of {result.people:,} people make {pairs} of different people.")
    headings = ["Believed", "Measured", "Without those named", "Worst tenth by density", ""]
    rows = [
        [
            *map(_one_in, (check.rate, check.measured, check.without_suspects, check.worst_tenth)),
            _verdict(check),
        ]
        for check in result.rates
    ]
    if not result.suspects:
        for row in (headings, *rows):
            del row[2]
    show_table(headings, rows)
    if not result.rates[0].enough_pairs:
        show(f"It takes about {FEWEST_FACES_TO_CHECK} faces to check even the first rate.")
    elif any(check.enough_pairs and check.without_suspects > TOLERATED * check.rate for check in result.rates):
        show("If these are like the site's own faces, run 'facestream fit'.")


def _one_in(share: float) -> str:
    return f"1 in {float(f'{1 / share:.2g}'):,.0f}" if share else "none"


def _verdict(check: RateCheck) -> str:
    if not check.enough_pairs:
        return "too few pairs"
    if check.measured <= TOLERATED * check.rate:
        return "holds"
    return "check the labels" if check.without_suspects <= TOLERATED * check.rate else "TOO OFTEN"


def _show_fit(result: FitResult) -> None:
    together = f"; {phrases.counted(result.seen_together, 'pair')} shared a frame" if result.seen_together else ""
    show(f"Fitted on {result.faces:,} faces of about {result.people:,} people{together}.", "bold")
    sides = {name: side for name, side in (("Before", result.before), ("After", result.after)) if side}
    missed = ["unknown" if side.missed_returns is None else f"{side.missed_returns:.0%}" for side in sides.values()]
    show_table(
        (f"Among {result.crowd:,} people", *sides),
        (
            ("Threshold", *(f"{side.threshold:.3f}" for side in sides.values())),
            ("False matches a visit, estimated", *(phrases.percent(side.false_match_rate) for side in sides.values())),
            ("First returns missed, estimated", *missed),
        ),
    )
    (best, kept), (other, other_kept) = sorted(result.rotations.items(), key=lambda item: -item[1])
    show(f"Space: {result.features} values to {result.dimensions} dimensions to {result.bits} bits.")
    show(f"Rotation: {best}, which kept {kept:.1%} of nearest neighbours; {other} kept {other_kept:.1%}.")
    if not result.applied:
        show("Nothing was changed.")
    elif result.before:
        show("The store is re-hashed. Links made before can stay; 'run --redo' decides a file's links again.")
    else:
        show("The site can now count.")


def _name_unusable(messages: list[str]) -> None:
    """Say which photos had no usable face: the first few by name, and the rest by number."""
    for message in messages[:_PHOTOS_NAMED]:
        say(message, "yellow")
    if len(messages) > _PHOTOS_NAMED:
        say(f"... and {len(messages) - _PHOTOS_NAMED:,} more photos with no usable face.", "yellow")


def _print_json(result: Any, *left_out: str) -> None:
    """Print a dataclass as JSON, without the fields named in `left_out`."""
    print(json.dumps({name: value for name, value in asdict(result).items() if name not in left_out}, indent=1))
