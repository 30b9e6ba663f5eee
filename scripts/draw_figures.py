from cruisemap.figures.catalogue import draw_all
from cruisemap.figures.results import Results
from cruisemap.study.files import replacing
from cruisemap.study.job import Job

with Job() as job:
    settings = job.settings if job.recipe["settings"] else None
    results = Results.of(job.name, job.inherited(), settings, job.recipe)
    for name, content in draw_all(results, job.threads).items():
        folder = job.step.folder if name.endswith(".webp") else job.results / "figures"
        with replacing(job.claim(folder / name)) as partial:
            partial.write_bytes(content)
