from cruisemap.report.page import render_report
from cruisemap.study.config import Config
from cruisemap.study.files import write_text
from cruisemap.study.job import Job
from cruisemap.study.layout import RESULTS

with Job() as job:
    config = Config.model_validate(job.recipe["config"])
    page = render_report(config, job.recipe["order"], job.inherited(), job.recipe["files"])
    write_text(job.claim(RESULTS / "report.html"), page)
