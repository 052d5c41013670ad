import ast
import codecs
from pathlib import Path

import pytest
from studies import SMALL, rows_of, write_toml

import simcore
from simcore import settings
from simcore.errors import InputError
from simcore.study.job import load_job


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"trails": 3}, "unknown key 'trails'; did you mean 'trials'"),
        ({"trials": 0}, "trials must be"),
        ({"trials": "many"}, "trials must be"),
        ({"samples_per_dim": [3]}, "either samples_per_dim or n_per_class"),
        ({"problems": ["i4j"]}, "did you mean 'i4i'"),
        ({"classifiers": [{"name": "parzen", "sise": 1}]}, r"\(parzen\): unknown key 'sise'; did you mean 'size'"),
        ({"classifiers": [{"name": "knn_vote", "metric": "class"}]}, "unknown metric 'class'"),
        ({"classifiers": [{"name": "parzen", "size": {"swep": [1]}}]}, "did you mean 'sweep'"),
        ({"classifiers": [{"name": "parzen", "threshold": "gaussian"}]}, "needs metric"),
        ({"classifiers": ["linear", "linear"]}, "used twice"),
        ({"estimators": [{"name": "kfold", "label": "=cmd()"}]}, "the label"),
        ({"problems": [{"name": "ii", "label": "nan"}]}, "the label"),
        ({"estimators": ["knn_fit"]}, "none of its estimators applies"),
        ({"trials": 10**9}, "cases; the limit is"),
        ({"n_per_class": [10**8]}, "GB of memory; the limit is"),
        ({"problems": [{"name": "mixture", "classes": [[{"mean": [0, 0, 1]}], [{}]]}]}, "3 features"),
    ],
)
def test_a_wrong_job_is_refused_by_name(changes, message):
    with pytest.raises(InputError, match=message):
        load_job(SMALL | changes)


def test_a_job_saved_on_windows_means_the_same(tmp_path):
    path = write_toml(tmp_path / "job.toml", SMALL)
    path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_job(path) == load_job(SMALL)


def test_the_built_in_jobs_load():
    cases = {name: load_job(name).cases for name in settings.builtin_files("job")}
    assert cases["paper"] == 100_000 and min(cases.values()) > 0


def test_numbers_depend_on_no_label_position_or_default():
    plain = rows_of(problems=["ii"], classifiers=["parzen"], estimators=["holdout"])
    crowded = rows_of(
        problems=["nn", {"name": "ii", "label": "other", "outliers": 0.0}],
        classifiers=["knn_vote", {"name": "parzen", "kernel": "gaussian"}],
        estimators=["kfold", {"name": "holdout", "fraction": 0.5}],
        n_per_class=[12, 5, 8],
    ).filter(problem="other", classifier="parzen", estimator="holdout")
    assert crowded.filter(crowded["n_per_class"] > 5).drop("problem").equals(plain.drop("problem"))


@pytest.mark.parametrize(("name", "key", "values"), [("parzen", "size", [0.5, 1.0, 2.0]), ("knn_vote", "k", [1, 2, 5])])
@pytest.mark.parametrize("metric", ["euclidean", "pooled"])
def test_a_sweep_that_shares_its_passes_equals_its_points_alone(name, key, values, metric):
    entry, job = {"name": name, "metric": metric}, {"estimators": ["leave_one_out", "kfold", "bootstrap"], "trials": 1}
    swept = rows_of(classifiers=[entry | {key: {"sweep": values}}], **job)
    for value in values:
        alone, own = rows_of(classifiers=[entry | {key: value}], **job), swept.filter(**{f"classifier_{key}": value})
        assert own.select("estimate", "true_error").equals(alone.select("estimate", "true_error"))


def test_each_layer_imports_only_those_above_it():
    layers = ["kernels", "rules", "estimators", "tables", "problems", "custom", "study", "assessment", "execution"]
    layers += ["report", "api", "cli"]
    for position, layer in enumerate(layers):
        for path in (Path(simcore.__file__).parent / layer).glob("*.py"):
            imported = [
                node.module for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)
            ]
            used = {name.split(".")[1] for name in imported if name.startswith("simcore.")}
            assert not used & set(layers[position + 1 :]), path
