import numpy as np
import pytest
from naive import rules as naive
from sklearn.linear_model import LogisticRegression
from studies import rows_of

from simcore.data.designs import Designs
from simcore.errors import InputError
from simcore.evaluation.measures import ERROR
from simcore.problems import PROBLEMS
from simcore.problems.sampling import Sampling
from simcore.rules import RULES
from simcore.streams import Streams

THREE = {
    "classes": [
        [{"mean": [0.0]}],
        [{"mean": [2.0], "covariance": [[2.0, 0.8], [0.8, 1.0]]}],
        [{"mean": [-2.0]}, {"mean": [0.0, 3.0], "weight": 2.0}],
    ],
    "priors": [0.5, 0.3, 0.2],
}


def trial(name, dim=2, size=20, points=20_000, **options):
    return PROBLEMS[name].parse(options).trial(dim, Sampling(size), Streams(0), points)


@pytest.mark.parametrize(("name", "expected"), [("ii", 0.1), ("i4i", 0.09), ("ilambda", 0.018), ("nn", 0.075)])
def test_the_bayes_errors_at_eight_dimensions(name, expected):
    assert trial(name, dim=8).bayes_error == pytest.approx(expected, abs=1.5e-4)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {"bayes_error": 0.25}) for name in ("ii", "i4i", "nn")),
        *((name, {"bayes_error": 0.15, "priors": [0.2, 0.8]}) for name in ("ii", "i4i", "nn", "normal")),
        *((name, {"priors": [0.7, 0.3]}) for name in ("ilambda", "logistic", "noise")),
        ("normal", {"bayes_error": 0.2, "informative": 1, "correlation": 0.8, "block": 2}),
        ("mixture", THREE),
    ],
)
def test_the_bayes_rule_errs_as_often_as_the_bayes_error_says(name, options):
    population, rng = trial(name, dim=3, **options).population, np.random.default_rng(0)
    wrong = [
        np.mean(population.posteriors(population.draw(rng, label, np.ones(200_000))).argmax(axis=0) != label)
        for label in range(len(population.priors))
    ]
    assert population.bayes_error == pytest.approx(options.get("bayes_error", population.bayes_error), abs=1e-6)
    assert population.priors @ wrong == pytest.approx(population.bayes_error, abs=0.003)


@pytest.mark.parametrize("rule", ["linear", "quadratic", "knn_vote"])
@pytest.mark.parametrize(
    ("name", "options"),
    [("nn", {}), ("ilambda", {}), ("logistic", {}), ("normal", {"correlation": 0.6}), ("mixture", THREE)],
)
def test_the_true_error_is_what_counting_finds(name, options, rule):
    drawn, rng = trial(name, **options), np.random.default_rng(1)
    fits, priors = RULES[rule]().fit(Designs(drawn.sample)), drawn.population.priors
    tests = [drawn.population.draw(rng, label, np.ones(200_000)) for label in range(len(priors))]
    wrong = [naive.errors(fits.scores(own[None])[:, 0].T, np.full(len(own), c)).mean() for c, own in enumerate(tests)]
    [truth] = drawn.truths(fits, [ERROR])
    assert truth.value == pytest.approx(priors @ wrong, abs=4 * np.hypot(truth.standard_error, 0.0008))
    assert (truth.standard_error == 0) == (rule == "linear" and name != "mixture")


def test_the_logistic_problem_has_normal_features_and_logistic_classes():
    drawn = PROBLEMS["logistic"].parse({"strength": 2.0}).trial(2, Sampling(100_000, "random"), Streams(0), 10).sample
    model = LogisticRegression(alpha=1e-9).fit(drawn.features, drawn.labels)
    assert [*model.coef_[0], *model.intercept_] == pytest.approx([2, 0, 0], abs=0.05)
    assert np.cov(drawn.features.T) == pytest.approx(np.eye(2), abs=0.02)


def test_the_normal_problem_is_correlated_within_blocks():
    sample = trial("normal", dim=5, size=30_000, informative=3, correlation=0.5, block=2).sample
    first, second = np.split(sample.features, 2)
    blocks = np.arange(5) // 2
    assert np.cov(second.T) == pytest.approx(((blocks[:, None] == blocks) + np.eye(5)) / 2, abs=0.03)
    shift = (second - first).mean(axis=0)
    assert shift / shift[0] == pytest.approx([1, 1, 1, 0, 0], abs=0.03)


def test_contamination_touches_its_share_and_nothing_else():
    clean = trial("i4i").sample
    far, swapped = trial("i4i", outliers=0.25, outlier_scale=7.0).sample, trial("i4i", label_noise=0.3).sample
    assert sorted(np.round(far.features / clean.features, 9)[:, 0]) == [1] * 30 + [7] * 10
    assert (swapped.features != clean.features).all(axis=1).sum() == 12
    np.testing.assert_array_equal(np.sort(swapped.features, axis=0), np.sort(clean.features, axis=0))


def test_wrong_test_labels_reach_only_the_final_count():
    rows = rows_of(problems=[{"name": "ii", "test_label_noise": {"sweep": [0.0, 0.25]}}], trials=20)
    clean, noisy = rows.partition_by("problem_test_label_noise")
    assert clean["true_error"].equals(noisy["true_error"]) and clean["tuned_size"].equals(noisy["tuned_size"])
    risk = {"estimator": "risk_resubstitution"}
    assert clean.filter(**risk)["estimate"].equals(noisy.filter(**risk)["estimate"])
    apparent, counted = (own.filter(estimator="resubstitution")["estimate"].mean() for own in (clean, noisy))
    assert counted == pytest.approx(0.25 + apparent / 2, abs=0.02)


@pytest.mark.parametrize("covariance", [1e-260, [1.0, 1e-260], [[1.0, 0.0], [0.0, 1e-260]]])
def test_a_variance_too_small_to_compute_with_is_refused(covariance):
    with pytest.raises(InputError, match="a variance must be at least 1e-200"):
        PROBLEMS["mixture"].parse({"classes": [{"mean": [0.0], "covariance": covariance}, {"mean": [1.0]}]})
