"""The answer that a report leads with: which estimator to use where."""

import polars as pl

from simcore.report.page import Block, Table, Text, table_of
from simcore.study.comparisons import FEWEST_TRIALS

TARGETS = {"true_error": "the classifier's error", "bayes_error": "the Bayes error"}
MOST_CLASSIFIERS, NAMED_RIVALS = 30, 2


def overall_table(compared: pl.DataFrame, target: str) -> Table:
    rows = []
    for (classifier,), own in compared.filter(target=target).group_by("classifier", maintain_order=True):
        settings = own.select("dim", "n_per_class").n_unique()
        ranked = (
            own.group_by("estimator", maintain_order=True)
            .agg(rms=(pl.col("rms") ** 2).mean().sqrt(), good=(pl.col("verdict") != "worse").sum(), settings=pl.len())
            .sort("settings", "rms", descending=[True, False], maintain_order=True)
        )
        (name, rms, good, _), *others = ranked.rows()
        runners_up = ", ".join(f"{other} ({value:.3f})" for other, value, *_ in others[:NAMED_RIVALS])
        rows.append((classifier, name, f"{rms:.3f}", f"{good} of {settings}", runners_up))
    header = ("Classifier", "Use", "RMS error", "Settings where nothing clearly beats it", "Next best")
    return table_of(f"To estimate {TARGETS[target]}, over all settings", header, rows[:MOST_CLASSIFIERS], len(header))


def _cell(own: pl.DataFrame) -> str:
    if not len(own):
        return "–"
    rivals = own.filter(verdict="too close to call")["estimator"].to_list()
    more = f" and {len(rivals) - NAMED_RIVALS} more" if len(rivals) > NAMED_RIVALS else ""
    close = f"\n≈ {', '.join(rivals[:NAMED_RIVALS])}{more}" if rivals else ""
    return f"{own['estimator'][0]}\nRMS {own['rms'][0]:.3f}{close}"


def setting_tables(compared: pl.DataFrame, target: str) -> list[Table]:
    per_dim = compared.with_columns(size=pl.col("n_per_class") / pl.col("dim"))
    by_ratio = (per_dim["size"] % 1 == 0).all() and per_dim["size"].n_unique() < compared["n_per_class"].n_unique()
    sized = per_dim if by_ratio else compared.with_columns(size="n_per_class")
    sizes, tables = sized["size"].unique().sort(), []
    header = ["Features", *(f"{size:g} rows per class{' and feature' if by_ratio else ''}" for size in sizes)]
    for (classifier,), own in sized.filter(target=target).group_by("classifier", maintain_order=True):
        rows = [
            [str(dim), *(_cell(own.filter(dim=dim, size=size)) for size in sizes)] for dim in own["dim"].unique().sort()
        ]
        tables.append(table_of(f"{classifier}: the best estimator of {TARGETS[target]}", header, rows, len(header)))
    return tables[:MOST_CLASSIFIERS]


def guide_blocks(compared: pl.DataFrame) -> list[Block]:
    targets = [target for target in TARGETS if target in compared["target"]]
    if not targets:
        return [Text("No estimate can be compared with a truth yet.", "warning")]
    blocks: list[Block] = [overall_table(compared, target) for target in targets]
    notes = [
        "RMS error is the typical distance of an estimate from the truth, over the study's problems. A setting is a "
        "number of features and a sample size. ≈ marks estimators whose difference from the best is too small to call: "
        f"within two standard errors, paired on the same samples, or on fewer than {FEWEST_TRIALS} trials."
    ]
    if compared["estimator"].str.ends_with("*").any():
        notes.append(
            "* marks retune = false: any tuning is done once, on the whole sample, which flatters a tuned classifier."
        )
    if compared["classifier"].n_unique() > MOST_CLASSIFIERS:
        notes.append(f"Only the first {MOST_CLASSIFIERS} classifiers are shown; tables/guide.csv has all.")
    blocks.append(Text(" ".join(notes), "note"))
    for target in targets:
        for table in setting_tables(compared, target):
            table.folded = target != targets[0] or compared["classifier"].n_unique() > 5
            blocks.append(table)
    return blocks
