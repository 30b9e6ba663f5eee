rule predict_strip:
    """Step 28 for a large grid: predict one strip of it."""
    input:
        plan.needs("predict_strip"),
    output:
        receipt="results/.work/{analysis}/{scope}/predict_strip.json",
    log:
        "results/logs/{analysis}/predict_strip.{scope}.log",
    priority: 1
    conda:
        "../envs/models.yaml"
    threads: 1
    resources:
        mem_mb=budget.memory(1000, per_sample=0.05),
        runtime=budget.minutes(10, per_million_cells=2),
    params:
        recipe=plan.recipe("predict_strip"),
    script:
        "../scripts/predict_strip.py"


rule write_maps:
    """Steps 28 and 29: predict a small grid, or merge the strips of a large one, into GeoTIFFs."""
    input:
        plan.needs("write_maps"),
    output:
        prediction="results/{analysis}/maps/prediction.tif",
        error="results/{analysis}/maps/error.tif",
        base_error="results/{analysis}/maps/base_error.tif",
        applicability="results/{analysis}/maps/applicability.tif",
        receipt="results/.work/{analysis}/all/write_maps.json",
    log:
        "results/logs/{analysis}/write_maps.log",
    priority: 1
    conda:
        "../envs/models.yaml"
    threads: budget.branch_threads
    resources:
        mem_mb=budget.memory(1500, per_sample=0.05),
        runtime=budget.minutes(15, per_million_cells=0.2),
    params:
        recipe=plan.recipe("write_maps"),
    script:
        "../scripts/write_maps.py"


rule suggest_stations:
    """Where to sample next, from the map model and the grid."""
    input:
        plan.needs("suggest_stations"),
    output:
        stations="results/{analysis}/next_stations.geojson",
        receipt="results/.work/{analysis}/all/suggest_stations.json",
    log:
        "results/logs/{analysis}/suggest_stations.log",
    localrule: True
    conda:
        "../envs/models.yaml"
    threads: 1
    resources:
        mem_mb=budget.memory(1000, per_sample=0.05),
        runtime=budget.minutes(10),
    params:
        recipe=plan.recipe("suggest_stations"),
    script:
        "../scripts/suggest_stations.py"
