from cruisemap.figures.catalogue import draw_all
from cruisemap.figures.results import Results
from cruisemap.study.job import Job

with Job() as job:
    settings = job.settings if job.recipe["settings"] else None
    results = Results.of(job.name, job.inherited(), settings, job.recipe)
    draw_all(results, lambda name: job.claim(job.results / "figures" / name))
