"""Start-up, runs with nothing to do, a new cruise and a growing batch. Two cores."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from measuring import CRUISEMAP, ROOT, SNAKEMAKE, command, show, simulated_study, steps_in, write_config

from cruisemap.example.basin import Basin


def row(work, run):
    return {"Work": work, "Seconds": run.seconds, "MB": run.megabytes, "Jobs": len(steps_in(run)) or ""}


def quickest(*arguments, **options):
    return min((command(*arguments, **options) for _ in range(5)), key=lambda run: run.seconds)


def example(folder):
    simulated_study(folder, Basin())
    plain = SNAKEMAKE, "--snakefile", ROOT / "Snakefile", "--cores", 2
    (folder / "empty").mkdir()
    (folder / "empty" / "Snakefile").write_text('rule all:\n    input: "Snakefile"\n')
    yield row("An empty Snakemake workflow", quickest(SNAKEMAKE, "--cores", 2, cwd=folder / "empty"))
    yield row("`cruisemap --help`", quickest(CRUISEMAP, "--help"))
    yield row("`cruisemap check`", quickest(CRUISEMAP, "check", folder))
    yield row("The example, `snakemake`", command(*plain, cwd=folder))
    yield row("Nothing to do, `snakemake`", quickest(*plain, cwd=folder))
    shutil.rmtree(folder / "results")
    yield row("The example, `cruisemap run`", command(CRUISEMAP, "run", folder, "--cores", 2))
    yield row("Nothing to do, `cruisemap run`", quickest(CRUISEMAP, "run", folder))
    late = ["explain_model", "draw_figures", "write_report"]
    yield row(
        "Its explanations, figures and report", command(CRUISEMAP, "run", folder, "--cores", 2, "--forcerun", *late)
    )
    layer = f"depth={folder}/resources/depth.tif"
    yield row(
        "`cruisemap predict` on its grid",
        command(CRUISEMAP, "predict", folder, "biomass", "--layer", layer, "-o", folder / "new"),
    )


def new_cruise(folder):
    """Two tables of fauna and two variables. The file that arrives is the second cruise of one table."""
    settings, fauna = simulated_study(folder, Basin(seed=7)), folder / "resources" / "nematodes"
    fauna.mkdir()
    other, analyses = Basin(seed=7, taxa=120), settings["analyses"]
    other.cruise(0)[2].to_csv(fauna / "2019.csv", index=False)
    settings["tables"]["nematodes"] = settings["tables"]["macrofauna"] | {"path": "resources/nematodes/*.csv"}
    analyses["nematode_zones"] = analyses["zones"] | {"species": "nematodes"}
    analyses["mud"] = analyses["biomass"] | {"response": {"table": "environment", "column": "mud"}}
    command(CRUISEMAP, "run", write_config(folder, settings), "--cores", 2)
    other.cruise(1)[2].to_csv(fauna / "2020.csv", index=False)
    yield row("Four analyses, a new file for one association", command(CRUISEMAP, "run", folder, "--cores", 2))
    samples = pd.read_csv(folder / "resources/samples.csv")
    samples.assign(biomass=samples["biomass"] * 1.1).to_csv(folder / "resources/samples.csv", index=False)
    yield row("Four analyses, a new file for one variable", command(CRUISEMAP, "run", folder, "--cores", 2))
    shutil.rmtree(folder / "results")
    yield row("Four analyses, a clean run", command(CRUISEMAP, "run", folder, "--cores", 2))


def batch(folder):
    settings = simulated_study(folder, Basin(seed=7, replicates=1, cruises=1, predictors=8, cells=20_000))
    settings["tables"]["macrofauna"]["absent"] = "zero"
    for count, work in ((50, "A batch of 50 taxa"), (51, "A 51st taxon")):
        response = {"table": "macrofauna", "each": [f"Taxon {n + 1:03}" for n in range(count)]}
        settings["analyses"] = {"taxa": {"kind": "continuous", "response": response, "predictors": ["environment"]}}
        yield row(work, command(CRUISEMAP, "run", write_config(folder, settings), "--cores", 2))


def main():
    with TemporaryDirectory() as scratch:
        for part in (example, new_cruise, batch):
            show(part.__name__, part(Path(scratch, part.__name__)))
