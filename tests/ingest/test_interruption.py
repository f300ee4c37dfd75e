"""Stopping a count, and using the site while it runs."""

import signal
import time

import psutil
import pytest
from filming import BUSY_VISITS, Shell, film

from facestream import Site


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, models, busy):
    shell = Shell(tmp_path_factory.mktemp("unbroken"), models)
    shell("run", busy)
    assert sum(shell.visits()) == BUSY_VISITS
    return shell.export()


def wait_for_sightings(data, run, more_than):
    while run.poll() is None:
        with Site(data, create=False) as site:
            if (stored := sum(1 for _ in site.export())) > more_than:
                return stored
        time.sleep(0.02)
    pytest.fail(f"the run ended first: {run.stderr.read()}")


def test_the_same_command_resumes_after_ctrl_c_and_kill(tmp_path, models, busy, unbroken):
    shell, stored = Shell(tmp_path, models), 0
    for sent in (signal.SIGKILL, signal.SIGINT, signal.SIGTERM):
        run = shell.start("run", busy)
        stored = wait_for_sightings(tmp_path, run, stored)
        workers = psutil.Process(run.pid).children()
        run.send_signal(sent)
        # The workers share the pipe, so it closes only when they have all gone too.
        said = run.communicate()[1]
        assert workers and "Traceback" not in said
        assert (run.returncode, "The same command resumes" in said) == (
            (1, True) if sent != signal.SIGKILL else (-9, False)
        )
    assert "resumed" in shell("run", busy).stderr
    assert shell.export() == unbroken


def test_report_and_erase_work_during_a_run_and_a_second_run_is_refused(tmp_path, models, busy, hall, faces):
    shell = Shell(tmp_path / "data", models)
    shell("run", film(tmp_path / "c/20250301T120000Z.mp4", [(faces["s40"][0], 0, 0, 3)]))
    (earlier,) = shell.report()
    run = shell.start("run", busy)
    wait_for_sightings(tmp_path / "data", run, earlier["sightings"])

    run.send_signal(signal.SIGSTOP)
    try:
        assert "another run" in shell("run", hall, status=1).stderr
        assert len(shell.report()) > 1
    finally:
        run.send_signal(signal.SIGCONT)
    with Site(tmp_path / "data") as site:
        assert site.erase(earlier["person"]) == earlier["sightings"]
        assert site.report().total_visits < BUSY_VISITS
    run.communicate()
    assert (run.returncode, sum(shell.visits())) == (0, BUSY_VISITS)
    assert earlier["person"] not in [row["person"] for row in shell.report()]
