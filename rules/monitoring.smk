rule judge_cruises:
    """Hold each later sample against the models of the baseline."""
    input:
        plan.needs("judge_cruises"),
    output:
        samples="results/{analysis}/monitoring/samples.csv",
        receipt="results/.work/{analysis}/all/judge_cruises.json",
    log:
        "results/logs/{analysis}/judge_cruises.log",
    localrule: True
    conda:
        "../envs/models.yaml"
    threads: 1
    resources:
        mem_mb=budget.memory(1000, per_sample=0.03),
        runtime=budget.minutes(10, per_thousand_samples=0.5),
    params:
        recipe=plan.recipe("judge_cruises"),
    script:
        "../scripts/judge_cruises.py"


rule map_change:
    """Map the later cruises against the baseline."""
    input:
        plan.needs("map_change"),
    output:
        receipt="results/.work/{analysis}/all/map_change.json",
    log:
        "results/logs/{analysis}/map_change.log",
    conda:
        "../envs/models.yaml"
    threads: budget.threads
    resources:
        mem_mb=budget.memory(1200, per_sample=0.03),
        runtime=budget.minutes(10, per_million_cells=1),
    params:
        recipe=plan.recipe("map_change"),
    script:
        "../scripts/map_change.py"
