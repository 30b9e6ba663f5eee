rule read_table:
    """Steps 1 and 15: read one file. Its key changes with its content, so its time is ignored."""
    input:
        table=lambda wildcards: ancient(plan.inputs.sources[wildcards.key]["path"]),
    output:
        sheet="results/.work/.sheets/{key}.parquet",
    log:
        "results/logs/survey/read_table.{key}.log",
    localrule: True
    conda:
        "../envs/tables.yaml"
    threads: 1
    resources:
        mem_mb=lambda wildcards, input, attempt: int(400 + 8 * input.size_mb) * attempt,
        runtime=lambda wildcards, input, attempt: int(5 + input.size_mb / 100) * attempt,
    params:
        recipe=lambda wildcards: to_json(plan.inputs.sources[wildcards.key]),
    script:
        "../scripts/read_table.py"


rule align_grid:
    """Put every layer on the cells of the first, within the study area."""
    input:
        layers=lambda wildcards: [ancient(path) for path in plan.inputs.grid_files],
    output:
        receipt="results/.work/survey/all/align_grid.json",
    log:
        "results/logs/survey/align_grid.log",
    conda:
        "../envs/models.yaml"
    threads: 1
    resources:
        mem_mb=lambda wildcards, attempt: 1500 * 2 ** (attempt - 1),
        runtime=lambda wildcards, input, attempt: int(10 + input.size_mb / 20) * 3 ** (attempt - 1),
    params:
        recipe=lambda wildcards: to_json(plan.inputs.grid_recipe()),
    script:
        "../scripts/align_grid.py"


checkpoint assemble_survey:
    """Join and check everything, and store each analysis's data under its digest.

    The other jobs are planned after this one, so only those whose data changed run again.
    """
    input:
        sheets=plan.sheets,
        grid=rules.align_grid.output if plan.study.config.grid else [],
    output:
        receipt="results/.work/survey/all/assemble_survey.json",
    log:
        "results/logs/survey/assemble_survey.log",
    localrule: True
    conda:
        "../envs/models.yaml"
    threads: 1
    resources:
        mem_mb=lambda wildcards, input, attempt: int(1000 + 50 * input.size_mb) * attempt,
        runtime=lambda wildcards, input, attempt: int(10 + input.size_mb / 10) * attempt,
    params:
        recipe=lambda wildcards: to_json(plan.inputs.survey_recipe()),
    script:
        "../scripts/assemble_survey.py"


rule describe_survey:
    """Gaps, distributions, correlations, PCA, and the comparison of imputers."""
    input:
        plan.needs("describe_survey"),
    output:
        receipt="results/.work/survey/all/describe_survey.json",
    log:
        "results/logs/survey/describe_survey.log",
    localrule: True
    conda:
        "../envs/models.yaml"
    threads: 1
    resources:
        mem_mb=budget.memory(1000),
        runtime=budget.minutes(10),
    params:
        recipe=plan.recipe("describe_survey"),
    script:
        "../scripts/describe_survey.py"
