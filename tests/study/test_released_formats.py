import shutil
from pathlib import Path

import pytest
from studies import cli

import simcore
from simcore.study.progress import survey
from simcore.study.store import Store


@pytest.fixture
def study(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format1"), tmp_path / "study")


def test_a_study_of_format_1_opens_whole(study):
    progress = survey(Store(study), Store(study).plans())
    assert (progress.done_cases, progress.missing) == (24, [])
    summary = simcore.summarise(study)
    assert summary["trials"].to_list() == [4] * 12
    row = summary.filter(problem="wide", classifier_sweep="k=3", estimator="leave_one_out")
    assert (row["mean"].item(), row["rms"].item()) == pytest.approx((0.28125, 0.126842), abs=1e-6)


def test_a_study_of_format_1_has_a_report(study):
    cli("report", study)
    assert "leave_one_out" in (study / "report.html").read_text(encoding="utf-8")
