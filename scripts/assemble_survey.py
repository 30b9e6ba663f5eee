from cruisemap.assembly.assemble import assemble
from cruisemap.grid.sampling import AlignedGrid
from cruisemap.study.config import Config
from cruisemap.study.files import write_json
from cruisemap.study.job import Job
from cruisemap.study.layout import DATA, GRID, MANIFEST, SHEETS
from cruisemap.survey.sheet import Sheet

with Job() as job:
    config = Config.model_validate(job.recipe["config"])
    sheets = {
        table: [Sheet.load(SHEETS / f"{key}.parquet") for key in keys] for table, keys in job.recipe["sheets"].items()
    }
    assembly = assemble(config, sheets, AlignedGrid(GRID) if config.grid else None)

    manifest = assembly.manifest(DATA)
    entries = [manifest["survey"], *manifest["analyses"].values()]
    job.relies_on = [DATA / name for entry in entries for name in entry["data"].values()]
    job.write_tables(assembly.tables(), ".")
    write_json(job.claim(MANIFEST), manifest)
