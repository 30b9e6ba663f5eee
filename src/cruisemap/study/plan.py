"""What the rules ask of a study: each job's inputs, recipe, threads and resources."""

import json
import math
import os
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from cruisemap.errors import CruisemapError
from cruisemap.study import receipts
from cruisemap.study.digests import to_json
from cruisemap.study.layout import CHECK, DATA, FAILURES, MANIFEST, RESULTS, SHEETS, WORK, Step
from cruisemap.study.loading import Study, read_settings
from cruisemap.study.steps import Inputs, Steps
from cruisemap.study.summary import summarise

ANALYSIS = r"\w[\w-]*(?:/[a-z0-9-]+-[0-9a-f]{8})?"  # a member of a batch is a folder inside the batch's
MOST_THREADS = 8
SAMPLES_PER_THREAD = 1000
CELLS_PER_THREAD = 1_000_000
ByJob = Callable[..., Any]


class Plan:
    """The study in the working folder. Set `assembled` to the checkpoint's `get` before any job is asked about."""

    assembled: Callable[[], Any]

    def __init__(self, workflow: Any, merge: Callable[[dict[str, Any]], Any], ancient: Callable[[str], Any]) -> None:
        try:
            merge(settings := read_settings(Path()))
            self.study = Study.load(Path(), settings)
        except CruisemapError as error:
            print(error, file=sys.stderr)
            os._exit(1)  # Snakemake would add a traceback to any exception
        self.inputs, self.workflow, self.ancient = Inputs(self.study), workflow, ancient
        self._loaded: tuple[bytes, Steps] | None = None
        for path, receipt in receipts.all_receipts().items():
            if not receipts.is_whole(receipt):
                path.unlink(missing_ok=True)

    @property
    def steps(self) -> Steps:
        """Every job waits for the checkpoint, or Snakemake would rerun it before it knew what changed."""
        self.assembled()
        return self._from_manifest()

    def _from_manifest(self) -> Steps:
        text = MANIFEST.read_bytes()
        if self._loaded is None or self._loaded[0] != text:
            self._loaded = text, Steps(self.inputs, json.loads(text))
        return self._loaded[1]

    def _step(self, rule: str, wildcards: Any) -> Step:
        step = Step(rule, **dict(wildcards.items()))
        if step not in self.steps.all:
            raise CruisemapError(f"This study has no step {rule} for {step.analysis!r}.")
        return step

    def targets(self, wildcards: Any) -> list[str]:
        return [str(step.receipt) for step in self.steps.all]

    def sheets(self, wildcards: Any) -> list[str]:
        return [f"{SHEETS}/{key}.parquet" for key in self.inputs.sources]

    def needs(self, rule: str) -> ByJob:
        """A dataset is named by its content, so its time says nothing."""

        def files(wildcards: Any) -> list[Any]:
            recipe = self.steps.recipe(self._step(rule, wildcards))
            return [*recipe["needs"], *(self.ancient(str(DATA / name)) for name in recipe["data"].values())]

        return files

    def recipe(self, rule: str) -> ByJob:
        return lambda wildcards: to_json(self.steps.recipe(self._step(rule, wildcards)))

    def threads(self, wildcards: Any) -> int:
        """On a cluster they follow the samples. On one machine, the analyses that can run together share its cores."""
        if self.workflow.remote_exec or self.workflow.non_local_exec:
            return min(2 + self._size(wildcards)[0] // SAMPLES_PER_THREAD, MOST_THREADS)
        return max(1, min((self.workflow.resource_settings.cores or 1) // self._side_by_side, MOST_THREADS))

    def branch_threads(self, wildcards: Any) -> int:
        """Maps and explanations branch from the base model. Small jobs, much of them start-up, run side by side."""
        rows, grid = self._size(wildcards)[0], self.steps.manifest["grid"]
        small = rows < SAMPLES_PER_THREAD and grid and math.prod(grid["shape"]) < CELLS_PER_THREAD
        return max(1, self.threads(wildcards) // 2) if small else self.threads(wildcards)

    @cached_property
    def _side_by_side(self) -> int:
        """How many analyses can be fitted at once. After a new cruise, it is only those that it touches."""
        config, first = self.study.config, [step for step in self.steps.all if step.rule in ("train_som", "fit_base")]
        stale = {step.analysis for step in first if not receipts.is_current(step.receipt, self.steps.recipe(step))}
        names = stale or {step.analysis for step in first}
        return max(1, sum(not names.intersection(config.upstream(name.partition("/")[0])) for name in names))

    def memory(self, base: int, per_sample: float = 0.0) -> ByJob:
        """In MB: `base`, plus copies of the table, plus the forests that grow with the samples. Doubled on a retry."""

        def megabytes(wildcards: Any, attempt: int) -> int:
            rows, columns = self._size(wildcards)
            return int(base + rows * (columns * 4e-5 + per_sample * self.threads(wildcards))) * 2 ** (attempt - 1)

        return megabytes

    def minutes(self, base: int, per_thousand_samples: float = 0.0, per_million_cells: float = 0.0) -> ByJob:
        def minutes(wildcards: Any, attempt: int) -> int:
            cells = 0
            if per_million_cells:
                height, width = self.steps.manifest["grid"]["shape"]
                cells = min(
                    height * width, self.study.config.cells_per_job * 4 if wildcards.get("scope") else height * width
                )
            return int(
                base + self._size(wildcards)[0] / 1e3 * per_thousand_samples + cells / 1e6 * per_million_cells
            ) * 3 ** (attempt - 1)

        return minutes

    def _size(self, wildcards: Any) -> tuple[int, int]:
        found = self.steps.manifest["analyses"].get(wildcards.analysis) if wildcards.get("analysis") else None
        return (found["rows"], found["columns"]) if found else (0, 0)

    def start(self) -> None:
        for folder in (FAILURES, CHECK):  # the run tells these anew
            shutil.rmtree(folder, ignore_errors=True)

    def finish(self, success: bool) -> None:
        """Remove the results of jobs that the study no longer has, and tell the scores."""
        assembled = Step("assemble_survey").receipt
        if not receipts.is_current(assembled, self.inputs.survey_recipe()):
            return
        wanted = [
            *self._from_manifest().all,
            Step("assemble_survey"),
            *[Step("align_grid")] * bool(self.study.config.grid),
        ]
        for intent in set(WORK.glob("*/*/**/*.files")) - {receipts.intent_of(step.receipt) for step in wanted}:
            receipts.withdraw_with_dependents(intent.with_suffix(".json"))
        kept = {*map(Path, json.loads(assembled.read_bytes())["relies_on"]), *map(Path, self.sheets(None))}
        for path in {*DATA.glob("*"), *SHEETS.glob("*"), *RESULTS.rglob(".partial-*")} - kept:
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        for folder, _, _ in os.walk(RESULTS, topdown=False):
            with suppress(OSError):
                Path(folder).rmdir()
        if success and "CRUISEMAP_RUN" not in os.environ:  # the command tells them itself, even with nothing to do
            print(summarise(self.study))
