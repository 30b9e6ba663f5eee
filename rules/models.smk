rule fit_base:
    """Steps 16 to 20: split the samples, search by cross-validation, and fit the base model."""
    input:
        plan.needs("fit_base"),
    output:
        receipt="results/.work/{analysis}/{scope}/fit_base.json",
    log:
        "results/logs/{analysis}/fit_base.{scope}.log",
    priority: 2
    conda:
        "../envs/models.yaml"
    threads: budget.threads
    resources:
        workers=budget.workers,
        mem_mb=budget.memory(800, per_sample=0.03),
        runtime=budget.minutes(15, per_thousand_samples=10),
    params:
        recipe=plan.recipe("fit_base"),
    script:
        "../scripts/fit_base.py"


rule fit_map:
    """Steps 25 to 27: score the whole chain on held-out stations, and fit the map model."""
    input:
        plan.needs("fit_map"),
    output:
        receipt="results/.work/{analysis}/all/fit_map.json",
    log:
        "results/logs/{analysis}/fit_map.log",
    priority: 2
    conda:
        "../envs/models.yaml"
    threads: budget.branch_threads
    resources:
        workers=budget.workers,
        mem_mb=budget.memory(800, per_sample=0.08),
        runtime=budget.minutes(15, per_thousand_samples=10),
    params:
        recipe=plan.recipe("fit_map"),
    script:
        "../scripts/fit_map.py"


rule write_scores:
    """Steps 20 and 21: scores, confusion matrices and held-out predictions, from the fitted models."""
    input:
        plan.needs("write_scores"),
    output:
        samples="results/{analysis}/samples.csv",
        metrics="results/{analysis}/metrics.json",
        receipt="results/.work/{analysis}/all/write_scores.json",
    log:
        "results/logs/{analysis}/write_scores.log",
    localrule: True
    priority: 1
    conda:
        "../envs/models.yaml"
    threads: 1
    resources:
        mem_mb=budget.memory(800, per_sample=0.06),
        runtime=budget.minutes(10, per_thousand_samples=0.5),
    params:
        recipe=plan.recipe("write_scores"),
    script:
        "../scripts/write_scores.py"


rule explain_model:
    """Steps 22 to 24: importance, interactions and partial dependence of the base model."""
    input:
        plan.needs("explain_model"),
    output:
        receipt="results/.work/{analysis}/all/explain_model.json",
    log:
        "results/logs/{analysis}/explain_model.log",
    priority: 1
    conda:
        "../envs/models.yaml"
    threads: budget.branch_threads
    resources:
        workers=budget.workers,
        mem_mb=budget.memory(1000, per_sample=0.03),
        runtime=budget.minutes(20, per_thousand_samples=2),
    params:
        recipe=plan.recipe("explain_model"),
    script:
        "../scripts/explain_model.py"


rule summarise_batch:
    """Compare the scores of the responses of a batch."""
    input:
        plan.needs("summarise_batch"),
    output:
        summary="results/{analysis}/summary.csv",
        receipt="results/.work/{analysis}/all/summarise_batch.json",
    log:
        "results/logs/{analysis}/summarise_batch.log",
    localrule: True
    conda:
        "../envs/figures.yaml"
    threads: 1
    resources:
        mem_mb=budget.memory(500),
        runtime=budget.minutes(5),
    params:
        recipe=plan.recipe("summarise_batch"),
    script:
        "../scripts/summarise_batch.py"
