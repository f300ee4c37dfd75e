"""The preview graph against the same steps as separate ffmpeg commands, and what a node costs.

    python benchmarks/tasks.py [--footage VIDEO]

The clips are the first seconds of the footage, or else a synthetic pattern, with grain and sound, encoded as an upload
would be and repeated to their length. It needs the `ffmpeg` command.
"""

import argparse
import math
import os
import resource
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path
from statistics import median
from typing import NamedTuple

from facestream.tasks.media.encoders import DEFAULT_QUALITY, Encoding
from facestream.tasks.media.moments import spread_over
from facestream.tasks.stock.gif import Gif
from facestream.tasks.stock.snapshots import SNAPSHOTS_BY_DEFAULT
from facestream.tasks.stock.sprites import MOST_TILES_BY_DEFAULT, Sprites
from facestream.tasks.stock.transcode import Transcode

PREVIEW = Path(__file__).parent.parent / "conf/graphs/preview.toml"
FFMPEG = ["ffmpeg", "-nostdin", "-v", "error", "-y"]
BIT_RATES = {720: "5M", 1080: "8M"}
PIECE_SECONDS = 5
SHORT_CHAIN = 2
LONG_CHAIN = 22
CHAIN_ROUNDS = 3


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float

    def __add__(self, other):
        return Cost(self.seconds + other.seconds, self.processor_seconds + other.processor_seconds)


def cost_of(*commands) -> Cost:
    began = time.perf_counter()
    used = used_by_children()
    for command in commands:
        subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return Cost(time.perf_counter() - began, used_by_children() - used)


def used_by_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def make_piece(path: Path, footage: Path | None, height: int) -> Path:
    """H.264 at 30 frames a second, with a key frame every 2 s, and stereo AAC."""
    picture = (
        ["-i", footage] if footage else ["-f", "lavfi", "-i", f"testsrc2=size={height * 16 // 9}x{height}:rate=30"]
    )
    sound = ["-f", "lavfi", "-i", "anoisesrc=color=pink:sample_rate=48000"]
    filters = f"scale={height * 16 // 9}:{height},setsar=1,fps=30,format=yuv420p,noise=alls=6:allf=t"
    encoding = ["-preset", "veryfast", "-b:v", BIT_RATES[height], "-g", 60, "-ac", 2]
    tracks = ["-map", "0:v:0", "-map", "1:a"]
    cost_of([*FFMPEG, *picture, *sound, *tracks, "-t", PIECE_SECONDS, "-vf", filters, *encoding, path])
    return path


def repeated(piece: Path, seconds: int) -> Path:
    path = piece.with_stem(f"{piece.stem}-{seconds}s")
    cost_of([*FFMPEG, "-stream_loop", -1, "-i", piece, "-t", seconds, "-c", "copy", path])
    return path


def task_run(graph: Path, clip: Path, folder: Path) -> Cost:
    """With a new folder of outputs, since the same job would not run twice."""
    out = tempfile.mkdtemp(dir=folder)
    return cost_of(
        [sys.executable, "-m", "facestream", "task", "run", graph, clip, "--out", out, "--data", folder / "d"]
    )


def ffmpeg_costs(clip: Path, seconds: int, out: Path) -> tuple[Cost, Cost]:
    """With one command for each step; and with a seeking command for each snapshot in place of one for them all."""
    nodes = tomllib.loads(PREVIEW.read_text())["nodes"]
    fields = {name: {key: value for key, value in node.items() if key != "task"} for name, node in nodes.items()}
    others = cost_of(
        mp4_command(Transcode(**fields["mp4"]), clip, out),
        sprites_command(Sprites(**fields["sprites"]), clip, seconds, out),
        gif_command(Gif(**fields["gif"]), clip, out),
    )
    times = spread_over(seconds, SNAPSHOTS_BY_DEFAULT)
    frames = "+".join(f"eq(n,{round(30 * moment)})" for moment in times)
    selecting = ["-vf", f"select='{frames}'", "-vsync", "vfr", "-frames:v", len(times)]
    in_one = cost_of([*FFMPEG, "-i", clip, *selecting, "-q:v", 3, out / "%04d.jpg"])
    seeking = cost_of(*([*FFMPEG, "-ss", at, "-i", clip, "-frames:v", 1, "-q:v", 3, out / f"{at}.jpg"] for at in times))
    return others + in_one, others + seeking


def mp4_command(task: Transcode, clip: Path, out: Path) -> list:
    options = Encoding(task.codec, task.quality or DEFAULT_QUALITY, task.bit_rate, task.speed).options()
    picture = [
        "-vf",
        f"scale=-2:{task.height}:flags=area",
        "-c:v",
        "libx264",
        "-preset",
        options["preset"],
        "-crf",
        options["crf"],
    ]
    sound = ["-c:a", "aac", "-aac_coder", "fast", "-b:a", "128k"]
    return [*FFMPEG, "-i", clip, *picture, *sound, "-movflags", "+faststart", out / "preview.mp4"]


def sprites_command(task: Sprites, clip: Path, seconds: int, out: Path) -> list:
    every = task.every or math.ceil(seconds / MOST_TILES_BY_DEFAULT)
    filters = f"fps=1/{every},scale={task.width}:-1:flags=area,tile={task.columns}x{task.rows}"
    return [*FFMPEG, "-i", clip, "-vf", filters, "-q:v", 5, out / "sheet_%04d.jpg"]


def gif_command(task: Gif, clip: Path, out: Path) -> list:
    palette = "split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=bayer:bayer_scale=4:diff_mode=rectangle"
    filters = f"fps={task.rate},scale={task.width}:-1:flags=area,{palette}"
    return [*FFMPEG, "-ss", task.start, "-t", task.length, "-i", clip, "-vf", filters, out / "preview.gif"]


def chain_of_probes(folder: Path, nodes: int) -> Path:
    tables = [f'[nodes.n{number}]\ntask = "probe"\n' for number in range(nodes)]
    tables += [f'[[edges]]\nfrom = "n{number}"\nto = "n{number + 1}"\nwhen = "done"\n' for number in range(nodes - 1)]
    path = folder / f"chain-{nodes}.toml"
    path.write_text("\n".join(tables))
    return path


def show_overhead(clip: Path, folder: Path) -> None:
    graphs = [chain_of_probes(folder, nodes) for nodes in (SHORT_CHAIN, LONG_CHAIN)]
    # The first job also makes the database.
    task_run(graphs[0], clip, folder)
    rounds = [[task_run(graph, clip, folder) for graph in graphs] for _ in range(CHAIN_ROUNDS)]
    short, long = (Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True))
    wall, processor = (
        1000 * (more - less) / (LONG_CHAIN - SHORT_CHAIN) for more, less in zip(long, short, strict=True)
    )
    print(f"A chain of {SHORT_CHAIN} probes takes {short.seconds:.2f} s, and one of {LONG_CHAIN} {long.seconds:.2f} s.")
    print(f"A node's overhead is {wall:.0f} ms, with {processor:.0f} ms of processor time. The target is under 100.\n")


def show_preview(clip: Path, height: int, seconds: int, folder: Path) -> None:
    ours = task_run(PREVIEW, clip, folder)
    cells = [f"{height}p, {seconds} s", f"{ours.seconds:.1f} ({ours.processor_seconds:.1f})"]
    for theirs in ffmpeg_costs(clip, seconds, folder):
        cells.append(f"{theirs.seconds:.1f} ({theirs.processor_seconds:.1f})")
        cells.append(f"{ours.seconds / theirs.seconds:.2f} ({ours.processor_seconds / theirs.processor_seconds:.2f})")
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--footage", type=Path, help=f"a video of at least {PIECE_SECONDS} s to make the clips of")
    parser.add_argument("--seconds", type=int, nargs="*", default=[10, 90], help="the clips' lengths")
    parser.add_argument("--heights", type=int, nargs="+", default=list(BIT_RATES), choices=list(BIT_RATES))
    arguments = parser.parse_args()
    version = subprocess.run(["ffmpeg", "-version"], check=True, capture_output=True, text=True).stdout.split()[2]
    print(f"ffmpeg {version}, {os.cpu_count()} cores, {arguments.footage or 'a synthetic pattern'}\n")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pieces = {
            height: make_piece(folder / f"{height}.mp4", arguments.footage, height) for height in arguments.heights
        }
        show_overhead(pieces[arguments.heights[0]], folder)
        print("Seconds, with processor seconds in brackets. The target is a ratio of at most 0.6.\n")
        print("| Clip | task run | ffmpeg, a command a step | Ratio | ffmpeg, seeking to each snapshot | Ratio |")
        print("|---|---|---|---|---|---|")
        for height, piece in pieces.items():
            for seconds in arguments.seconds:
                show_preview(repeated(piece, seconds), height, seconds, folder)


if __name__ == "__main__":
    main()
