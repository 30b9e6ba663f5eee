from cruisemap.mapping.survey_tables import describe_variables
from cruisemap.study.job import Job

with Job() as job:
    data = job.data("variables")
    job.write_tables(describe_variables(data["design"], data["variables"], job.seed))
