from cruisemap.report.batch import summarise_batch
from cruisemap.study.job import Job

with Job() as job:
    job.write_tables({"summary": summarise_batch(job.recipe["members"], job.recipe["skipped"])}, ".")
