from pathlib import Path

from cruisemap.study.job import Job
from cruisemap.study.sources import Source
from cruisemap.survey.sheet import read_sheet

with Job() as job:
    read_sheet(Path(), Source.model_validate(job.recipe)).save(Path(job.snakemake.output.sheet))
