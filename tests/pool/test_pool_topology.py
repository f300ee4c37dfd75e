"""Real Storm with its models on a real Triton. This file comes last, since the topology stays up."""

import pytest
from running import ClusterSite
from scoring import scores_of

pytestmark = pytest.mark.pool


def test_the_topology_counts_the_scene_within_its_limits(shared, triton, tmp_path):
    """The topology has its full size, since this is also CI's check of a cluster's accuracy."""
    (tmp_path / "no-models").mkdir()
    cluster = ClusterSite("pooled", tmp_path, tmp_path / "no-models", tables=f'[pool]\nservers = "{triton.address}"')
    cluster("submit")
    cluster("feed", "--wait", shared / "data/scene/video")
    assert scores_of(cluster, shared)[1] == []
