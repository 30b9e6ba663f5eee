"""`cruisemap.load`: a study's fitted analysis."""

import pickle
from pathlib import Path

from cruisemap.commands.run import run_workflow
from cruisemap.errors import CruisemapError, suggestion
from cruisemap.mapping.fitted import FittedAnalysis
from cruisemap.study.job import cache_version
from cruisemap.study.layout import Step
from cruisemap.study.loading import Study


def load(folder: Path | str, analysis: str) -> FittedAnalysis:
    """A study's fitted analysis. It is first brought up to date, which also rebuilds one from another version.

    A member of a batch is named as its folder is, such as "taxa/abra-alba-0a1b2c3d".
    """
    study, step = Study.load(folder), Step("write_scores", analysis)
    entry = study.config.analyses.get(analysis.partition("/")[0])
    if entry is None or entry.is_batch != ("/" in analysis):
        names = [name + "/MEMBER" * found.is_batch for name, found in study.config.analyses.items()]
        raise CruisemapError(f"The study has no analysis {analysis!r}. {suggestion(analysis, names)}")
    for force in ([], ["--forceall"]):
        if run_workflow(study.folder, [str(step.receipt), "--cores", "all", *force]):
            raise CruisemapError(f"{analysis!r} could not be fitted. Mend the cause above.")
        with (study.folder / step.cache).open("rb") as file:
            if file.readline() == cache_version():
                return pickle.load(file)
    raise CruisemapError(
        f"{step.cache} is from another version, and was not rebuilt. Delete results/ and run the study."
    )
