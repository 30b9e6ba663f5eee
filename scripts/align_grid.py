from pathlib import Path

from cruisemap.grid.align import align_layers
from cruisemap.study.files import replacing
from cruisemap.study.inputs import Layer
from cruisemap.study.job import Job
from cruisemap.study.layout import GRID
from cruisemap.survey.points import read_points

with Job() as job:
    layers = {name: Layer.model_validate(layer) for name, layer in job.recipe["layers"]}
    with replacing(job.claim(GRID)) as partial:
        align_layers(Path(), layers, job.recipe["area"], read_points(Path(), layers), partial)
