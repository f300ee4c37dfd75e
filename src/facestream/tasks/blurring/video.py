"""The task `blur`.

The video is read twice at once. One reading runs ahead and finds the faces, and the other paints and encodes. So a face
can be hidden before it is first found, with no pictures held in memory.
"""

from collections.abc import Iterator

from facestream.inference.worker import as_one_stream, new_runner
from facestream.records import Image
from facestream.sources.video import Video, open_video
from facestream.tasks.blurring.covers import covers_of
from facestream.tasks.blurring.finding import FaceFinder
from facestream.tasks.blurring.keeping import Comparer, KeptList
from facestream.tasks.blurring.painting import paint_over
from facestream.tasks.contract import Result
from facestream.tasks.media.info import PictureInfo
from facestream.tasks.media.scaling import Scaler
from facestream.tasks.media.writing import VideoWriter
from facestream.tasks.work import Work
from facestream.times import SECOND
from facestream.vision.models import Recipe, recipe_for
from facestream.vision.pack import DEFAULT_PACK, load_pack
from facestream.words import phrase


def blur(work: Work, keep: str | None, smallest_face: int) -> Result:
    """Write the video with every face hidden, but for those of the people on the list `keep`."""
    if keep is None:
        recipe = recipe_for(load_pack(work.settings.pack or DEFAULT_PACK), work.settings)
        kept = None
    else:
        with work.site() as site:
            recipe = site.inference.recipe
            kept = KeptList.read(site, keep)
    return as_one_stream(recipe, _blur, work, recipe, kept, smallest_face)


def _blur(work: Work, recipe: Recipe, kept: KeptList | None, smallest_face: int) -> Result:
    models = new_runner(recipe)
    compare = None if kept is None else Comparer(kept, recipe, models).compare
    find = FaceFinder(models, smallest_face).faces_in
    picture = work.media.needed_picture()

    frames = 0
    with_hidden = 0
    with_kept = 0
    # On one thread each, the two decoders give the same frames even of a damaged file.
    with (
        open_video(work.source, threads=1) as ahead,
        open_video(work.source, threads=1) as behind,
        VideoWriter(work.output(".mp4"), work.source, work.media) as writer,
    ):
        all_covers = covers_of(_images(ahead, picture), find, compare)
        for covers, (seconds, image) in zip(all_covers, _images(behind, picture), strict=True):
            paint_over(image, covers.boxes)
            writer.write(seconds, image)
            work.progress(min(seconds / work.media.seconds, 1))
            frames += 1
            with_hidden += bool(covers.boxes)
            with_kept += bool(covers.kept)

    facts = [phrase("task.blur.fact.hidden", n=with_hidden, frames=frames)]
    warnings = writer.warnings
    if with_kept:
        facts.append(phrase("task.blur.fact.kept", n=with_kept))
    elif kept is not None:
        warnings.append(phrase("task.blur.warning.nobody_kept"))
    if behind.damaged or work.media.cut_short:
        warnings.append(phrase("task.blur.warning.damaged"))
    return Result(facts=facts, warnings=warnings)


def _images(video: Video, picture: PictureInfo) -> Iterator[tuple[float, Image]]:
    """Every frame with its time, upright and of the size at which it is written."""
    scaler = Scaler(picture.size.even(), picture.pixel_shape)
    for offset, frame in video.pictures():
        yield offset / SECOND, scaler.image(frame)
