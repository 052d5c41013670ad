"""How good each estimator is, cell by cell, with Monte-Carlo standard errors."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from simcore.errors import InputError
from simcore.study.progress import Progress, survey
from simcore.study.schema import OPTION_COLUMNS
from simcore.study.store import Store

CELL = ["problem", "problem_sweep", "dim", "n_per_class"]
RULE = [*CELL, "classifier", "classifier_sweep"]
KEYS = [*RULE, "estimator", "estimator_sweep"]
DESCRIPTIONS = ["problem_name", "classifier_name", "estimator_name", "target", "retuned"]
MEASURES = ["trial", "estimate", "true_error", "bayes_error", "fits", "regularised_fits", "reject_rate"]
BATCH_ROWS = 400_000


class Results:
    """A study's stored rows, read a few whole cells at a time so that memory does not grow with the study."""

    def __init__(self, store: Store) -> None:
        self.store, self.plans = store, store.existing_plans()
        self.progress: Progress = survey(store, self.plans)
        if not self.progress.done:
            raise InputError(f"{store.root} holds no results yet; `simcore status` says how far it has come")
        swept = {f"{entry.kind}_{option}" for plan in self.plans for entry in plan.entries for option in entry.swept}
        self.swept_columns = [column for column in OPTION_COLUMNS if column in swept]

    def _batches(self) -> Iterator[list[Path]]:
        cells: dict[tuple[str, str, int, int], list] = {}
        for shard in self.progress.done:
            cells.setdefault(shard.cell.key, []).append(shard)
        paths, rows = list[Path](), 0
        for _, shards in sorted(cells.items(), key=lambda item: (item[0][2:], item[0])):
            size = sum(len(shard.trials) * sum(len(own) for _, own in shard.pairing) for shard in shards)
            if paths and rows + size > BATCH_ROWS:
                yield paths
                paths, rows = [], 0
            paths += map(self.store.path_of, shards)
            rows += size
        yield paths

    def frames(self) -> Iterator[pl.DataFrame]:
        """Rows with `truth`, the estimator's own target, and `miss`, the estimate less the truth."""
        texts = [name for name in KEYS + DESCRIPTIONS if name not in ("dim", "n_per_class", "retuned")]
        truth = pl.when(pl.col("target") == "bayes_error").then("bayes_error").otherwise("true_error")
        for paths in self._batches():
            scan = pl.scan_parquet(paths, glob=False, hive_partitioning=False, include_file_paths="path")
            scan = scan.with_columns(
                problem=pl.col("path").replace_strict({str(p): p.parent.name.removeprefix("problem=") for p in paths})
            )
            scan = scan.select(
                pl.col(texts).cast(pl.Categorical), "dim", "n_per_class", "retuned", *MEASURES, *self.swept_columns
            )
            try:
                yield scan.with_columns(truth=truth).with_columns(miss=pl.col("estimate") - truth).collect()
            except (pl.exceptions.PolarsError, OSError) as error:
                raise InputError(
                    f"a file in {paths[0].parent} is damaged inside ({error}); delete it and run the job again"
                ) from None

    def summary(self) -> pl.DataFrame:
        return self.in_job_order(
            pl.concat(statistics(frame, KEYS, DESCRIPTIONS + self.swept_columns) for frame in self.frames())
        )

    def in_job_order(self, table: pl.DataFrame) -> pl.DataFrame:
        def order(kind: str) -> pl.Expr:
            keys = dict.fromkeys(entry.key for plan in self.plans for entry in plan.entries if entry.kind == kind)
            return pl.concat_str(kind, f"{kind}_sweep", separator="/").cast(pl.Enum(["/".join(key) for key in keys]))

        table = table.with_columns(pl.col(pl.Categorical).cast(pl.String))
        return table.sort(
            order("problem"), "dim", "n_per_class", order("classifier"), order("estimator"), maintain_order=True
        )


def statistics(rows: pl.DataFrame, keys: list[str], constants: list[str]) -> pl.DataFrame:
    """Standard errors of the s.d., RMS and correlation come from the delta method, and assume no normality."""
    col, n = pl.col, pl.col("trials")
    valid = rows.lazy().with_columns(truth=pl.when(col("estimate").is_not_null()).then("truth"))
    centred = valid.with_columns(
        (col(name) - col(name).mean().over(keys)).alias(short)
        for name, short in (("estimate", "x"), ("truth", "y"), ("miss", "z"))
    )
    x, y, z = col("x"), col("y"), col("z")
    xx, yy, zz, xy, square = x * x, y * y, z * z, x * y, col("miss") * col("miss")
    products = {"xx": xx, "yy": yy, "zz": zz, "xy": xy, "x4": xx * xx, "y4": yy * yy, "z4": zz * zz}
    products |= {"x2y2": xy * xy, "x3y": xx * xy, "xy3": xy * yy, "mse": square}
    moments = (
        centred.with_columns(**products)
        .group_by(keys)
        .agg(
            col(constants).first(),
            col(list(products)).mean(),
            trials=col("estimate").count().cast(pl.Int64),
            failed=col("estimate").null_count().cast(pl.Int64),
            fits=col("fits").sum(),
            regularised_fits=col("regularised_fits").sum(),
            mean=col("estimate").mean(),
            truth=col("truth").mean(),
            bayes_error=col("bayes_error").first(),
            bias=col("miss").mean(),
            square_sd=col("mse").std(),
            reject_rate=col("reject_rate").mean(),
        )
    )

    def spread(name: str, second: str, fourth: str) -> dict[str, pl.Expr]:
        variance = col(second) * n / (n - 1)
        of_variance = ((col(fourth) - variance**2 * (n - 3) / (n - 1)) / n).clip(0)
        return {
            name: variance.sqrt(),
            f"{name}_se": pl.when(variance == 0).then(0.0).otherwise(of_variance.sqrt() / (2 * variance.sqrt())),
        }

    varying = (col("xx") > 1e-24) & (col("yy") > 1e-24)
    scale = (col("xx") * col("yy")).sqrt()
    r = pl.when(varying).then(col("xy") / scale)
    cross = col("x2y2") / scale**2
    influence = cross - r * (col("x3y") / col("xx") + col("xy3") / col("yy")) / scale
    influence += r**2 / 4 * (col("x4") / col("xx") ** 2 + 2 * cross + col("y4") / col("yy") ** 2)
    rms = col("mse").sqrt()
    return (
        moments.select(
            *keys,
            *constants,
            "trials",
            "mean",
            mean_se=(col("xx") / (n - 1)).sqrt(),
            **spread("sd", "xx", "x4"),
            truth=col("truth"),
            truth_se=(col("yy") / (n - 1)).sqrt(),
            bias=col("bias"),
            bias_se=(col("zz") / (n - 1)).sqrt(),
            **spread("deviation_sd", "zz", "z4"),
            rms=rms,
            rms_se=pl.when(rms == 0).then(0.0).otherwise(col("square_sd") / (2 * rms * n.sqrt())),
            correlation=r,
            correlation_se=(influence.clip(0) / (n - 3).clip(0)).sqrt(),
            **{name: col(name) for name in ("bayes_error", "reject_rate", "failed", "fits", "regularised_fits")},
        )
        .with_columns(pl.when(col(pl.Float64).is_finite()).then(col(pl.Float64)))
        .collect(engine="in-memory")  # which sums in a fixed order
    )


def titled(kind: str) -> pl.Expr:
    """The label, with the swept values if it has any."""
    sweep = pl.col(f"{kind}_sweep").cast(pl.String)
    label = pl.col(kind).cast(pl.String)
    return pl.when(sweep == "").then(label).otherwise(pl.format("{}[{}]", label, sweep)).alias(kind)


def ranking(summary: pl.DataFrame) -> pl.DataFrame:
    """Each estimator's RMS and bias over all cells, for each classifier. The error treats cells as independent."""
    rms = (pl.col("rms") ** 2).mean().sqrt()
    of_squares = ((pl.col("rms") * pl.col("rms_se")) ** 2).mean() / pl.col("rms").count()
    return (
        summary.with_columns(titled("classifier"), titled("estimator"))
        .group_by("target", "classifier", "estimator", maintain_order=True)
        .agg(
            pl.col("bias").mean(),
            tuned_once=pl.col("retuned").first().eq_missing(False),
            rms=rms,
            rms_se=(of_squares.sqrt() / rms).fill_nan(0.0),
        )
    )
