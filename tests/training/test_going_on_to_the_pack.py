"""The first machine dies while it writes the pack, when the others have gone."""

import json

import pytest

import facestream
from facestream.training import stages
from facestream.training.packing import draft_pack
from facestream.training.workspace import Workspace


def test_it_goes_on_alone(portraits, models, tmp_path, monkeypatch):
    cluster = {"cluster": {"worker": ["one.invalid:2222", "two.invalid:2222"]}, "task": {"type": "worker", "index": 0}}
    monkeypatch.setenv("TF_CONFIG", json.dumps(cluster))
    teams = []

    def prepare(workspace, *_):
        workspace.people.touch()

    def run_team(job, workspace, *_):
        teams.append(job)
        workspace.last_graph.write_bytes(b"trained")

    def draft_and_die(job, workspace, photos, start, *_):
        draft_pack(workspace, start, job.model)
        raise MemoryError

    for name, stand_in in (("prepare", prepare), ("run_team", run_team), ("finish", draft_and_die)):
        monkeypatch.setattr(stages, name, stand_in)
    for _ in range(2):
        with pytest.raises(MemoryError):
            facestream.train(portraits, tmp_path, steps=5, models=models)
    assert len(teams) == 1
    assert [graph.read_bytes() for graph in Workspace(tmp_path, 0).draft.glob("*.onnx")] == [b"trained"]
