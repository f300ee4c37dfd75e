"""A graph that cannot be run is refused, by the names of what is wrong."""

import tomllib
from pathlib import Path

import pytest
import write_task_reference

from facestream import FacestreamError
from facestream.tasks import catalog
from facestream.tasks.checking import GraphError, faults_of, require_sound_graph
from facestream.tasks.describing import describe_task, manual_of
from facestream.tasks.graph_files import as_toml, parse_graph, ready_graphs
from facestream.words import Language, words_in

TWO = '[nodes.a]\ntask = "transcode"\n[nodes.b]\ntask = "{}"\n'


def edge(source, target, when=None):
    return f'[[edges]]\nfrom = "{source}"\nto = "{target}"\n' + (f'when = "{when}"\n' if when else "")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "It has no node."),
        ("[nodes.a", "It is not TOML in UTF-8"),
        ("[node.a]", "node is not part of a graph"),
        ("[nodes.a]\nheight = 3", "nodes.a.task is missing"),
        ('[nodes.a]\ntask = "gif"\noptional = "no"', "nodes.a.optional has the wrong kind of value"),
        ('[nodes.a]\ntask = "transcod"', "“a” names no task “transcod”; the nearest is “transcode”"),
        ('[nodes.a]\ntask = "transcode"\nhieght = 720', "“a” has no parameter “hieght”; the nearest is “height”"),
        ('[nodes.a]\ntask = "transcode"\nheight = true', "“a”, parameter “height”: It must be a whole number"),
        ('[nodes.a]\ntask = "transcode"\nheight = 2027-01-01', "“a”, parameter “height”: It must be a whole number"),
        ('[nodes.a]\ntask = "transcode"\nheight = 9999', "“a”, parameter “height”: It must be at most 4,320"),
        ('[nodes.a]\ntask = "transcode"\nsegment_seconds = nan', "“segment_seconds”: It must be a number"),
        ('[nodes.a]\ntask = "transcode"\ncodec = "mp4"', "It must be one of h264, hevc, vp9"),
        ('[nodes.a]\ntask = "transcode"\nquality = 5\nbit_rate = 500', "“a”: "),
        ('[nodes.a]\ntask = "screen"', "“a” needs its parameter “watchlist”"),
        ('[nodes."../a"]\ntask = "gif"', "“../a” cannot be a node's name"),
        ('[nodes.a]\ntask = "gif"\n[nodes.A]\ntask = "gif"', "“A” differs from another node's name only"),
        (TWO.format("blur") + edge("a", "b") + edge("b", "a"), "make a cycle: a → b → a"),
        (TWO.format("gif") + edge("a", "a", "done"), "make a cycle: a → a"),
        (TWO.format("gif") + edge("a", "bb"), "names no node “bb”; the nearest is “b”"),
        (TWO.format("gif") + edge("b", "a"), "“a” cannot read what “b” gives, which is pictures"),
        (TWO.format("audio") + edge("b", "a"), "“a” cannot read what “b” gives, which is sound"),
        (TWO.format("transcode") + "hls = true\n" + edge("b", "a"), "which is an HLS stream"),
        (TWO.format("count") + edge("a", "b"), "“b” can only read the job's own file"),
        (TWO.format("probe") + edge("b", "a", "loud"), "waits for “loud”, but can only wait for one of: done, sound"),
        (TWO.format("blur") + '[nodes.c]\ntask = "gif"\n' + edge("a", "c") + edge("b", "c"), "“c” reads the output of"),
        ("".join(f'[nodes.n{n}]\ntask = "gif"\n' for n in range(51)), "at most 50 nodes"),
        *(
            pytest.param(f'[nodes.a]\ntask = "gif"\nx = {"[" * n}{"]" * n}', "nested too deeply", id=f"{n} deep")
            for n in (300, 2000)
        ),
        pytest.param("#" * 100_001, "at most 100 kB", id="too long"),
    ],
)
def test_a_fault_is_named_in_both_languages(text, said):
    with pytest.raises(GraphError) as refusal:
        require_sound_graph(parse_graph(text.encode()))
    assert said in str(refusal.value)
    (fault,) = refusal.value.faults
    assert words_in(Language.ZH).say(fault) != words_in(Language.EN).say(fault)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_means_the_same(encoding):
    text = '[nodes."预览"]\ntask = "gif"\n'
    assert parse_graph(text.replace("\n", "\r\n").encode(encoding)) == parse_graph(text.encode())


def test_layout_order_and_spelt_out_defaults_do_not_change_a_graphs_meaning():
    plain = parse_graph((TWO.format("gif") + edge("a", "b")).encode())
    fussy = '[nodes.b]\ntask = "gif"\nposition = [3, 4]\n[nodes.a]\ntask = "transcode"\ncodec = "h264"\n'
    assert parse_graph((fussy + edge("a", "b")).encode()).meaning() == plain.meaning()
    assert parse_graph(fussy.encode()).meaning() != plain.meaning()


def test_the_ready_graphs_are_those_in_conf_and_are_sound_and_survive_toml():
    graphs = ready_graphs()
    assert graphs.keys() == {path.stem for path in Path(__file__).parents[2].glob("conf/graphs/*.toml")} != set()
    for name, graph in graphs.items():
        assert faults_of(graph) == []
        assert parse_graph(as_toml(graph).encode()) == graph
        assert {f"graph.ready.{name}", f"graph.ready.{name}.about"} <= words_in(Language.ZH).texts.keys()


def test_the_manuals_graphs_are_sound():
    page = write_task_reference.PAGE.with_name("tasks.md").read_text()
    blocks = [block.partition("```")[0] for block in page.split("```toml\n")[1:]]
    graphs = [block for block in blocks if "nodes" in tomllib.loads(block)]
    assert graphs
    assert [faults_of(parse_graph(block.encode())) for block in graphs] == [[]] * len(graphs)


@pytest.mark.parametrize("name", catalog.STOCK)
def test_every_part_of_a_template_has_words(name):
    task = describe_task(catalog.find_task(name))
    codes = {f"task.{name}", f"task.{name}.about", *(f"task.{name}.answer.{answer}" for answer in task.answers)}
    for parameter, schema in task.template["properties"].items():
        codes |= {f"task.{name}.{parameter}", f"task.{name}.{parameter}.about"}
        codes |= {f"task.{name}.{parameter}.is.{choice}" for choice in schema.get("enum", ())}
    assert codes - words_in(Language.ZH).texts.keys() == set()


def test_the_reference_is_that_of_the_templates():
    assert write_task_reference.PAGE.read_text() == write_task_reference.reference(), "run write_task_reference.py"


def test_a_packages_task_is_checked_and_described_like_any_other(steps, site):
    entry = manual_of([catalog.find_task("step")])
    assert "Writes a text." in entry
    assert '| `reply` | `yes`, `no` | `"yes"` | What it answers. |' in entry
    with pytest.raises(FacestreamError, match="no parameter “replay”; the nearest is “reply”"):
        site.tasks.check(steps.file({"a": {"replay": "no"}}))


def test_a_broken_package_is_named_and_stops_no_other(steps, tmp_path, monkeypatch, caplog):
    info = tmp_path / "broken/broken-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: broken\nVersion: 1.0\n")
    points = "[facestream.tasks]\na = not_there:A\nb = facestream.tasks.stock.blur:Blur\nc = pathlib:Path\n"
    (info / "entry_points.txt").write_text(points)
    monkeypatch.syspath_prepend(info.parent)
    assert list(catalog.all_tasks()) == [*catalog.STOCK, "step"]
    for said in ("No module named 'not_there'", "already a task named 'blur'", "not a subclass of Task"):
        assert said in caplog.text
