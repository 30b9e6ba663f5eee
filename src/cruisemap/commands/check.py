"""Read and check a study's inputs in one process, without the workflow."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from cruisemap.assembly.assemble import Assembly, assemble
from cruisemap.grid.align import align_layers
from cruisemap.grid.sampling import AlignedGrid
from cruisemap.study.files import write_table
from cruisemap.study.layout import CHECK
from cruisemap.study.loading import Study
from cruisemap.study.sources import table_sources
from cruisemap.survey.findings import Findings
from cruisemap.survey.points import read_points
from cruisemap.survey.sheet import Sheet, read_sheet


@contextmanager
def assembled(study: Study) -> Iterator[Assembly]:
    """The aligned grid lasts until the block ends."""
    config, findings, sources = study.config, Findings(), table_sources(study)
    read: dict[str, Sheet] = {}
    for key, source in {s.model_dump_json(): s for files in sources.values() for s in files}.items():
        with findings.gathering():
            read[key] = read_sheet(study.folder, source)
    with TemporaryDirectory() as scratch:
        grid = AlignedGrid(Path(scratch, "grid.tif")) if config.grid else None
        with findings.gathering():
            if grid:
                align_layers(study.folder, config.grid, config.area, read_points(study.folder, config.grid), grid.path)
        findings.stop_on_errors()
        yield assemble(
            config, {name: [read[s.model_dump_json()] for s in files] for name, files in sources.items()}, grid
        )


def check_study(folder: Path) -> None:
    from cruisemap.figures.style import check_colormap  # a dry run need not import Matplotlib

    study = Study.load(folder)
    check_colormap(study.config.figures.colormap)
    with assembled(study) as assembly:
        tables = assembly.tables()
    for name, table in tables.items():
        write_table(folder / CHECK / f"{name}.csv", table)
    findings = tables["findings"]
    for title, rows in (("Read", findings[~findings["attention"]]), ("Worth a look", findings[findings["attention"]])):
        if len(rows):
            print(title, *(f"  {row.subject}: {row.finding}" for row in rows.itertuples()), sep="\n")
    if study.config.simulated:
        print("The study is marked as simulated. For real data, delete `simulated: true` from the config.")
    print(f"No errors. These findings are also in {folder / CHECK}/")
