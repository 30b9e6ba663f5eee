rule train_som:
    """Steps 2 to 5: drop rare taxa, transform the species table, and train the maps."""
    input:
        plan.needs("train_som"),
    output:
        receipt="results/.work/{analysis}/{scope}/train_som.json",
    log:
        "results/logs/{analysis}/train_som.{scope}.log",
    priority: 3
    conda:
        "../envs/models.yaml"
    threads: budget.threads
    resources:
        workers=budget.workers,
        mem_mb=budget.memory(800),
        runtime=budget.minutes(10, per_thousand_samples=3),
    params:
        recipe=plan.recipe("train_som"),
    script:
        "../scripts/train_som.py"


rule cluster_som:
    """Steps 6 to 14: judge the maps, cluster their codebooks, and label the samples."""
    input:
        plan.needs("cluster_som"),
    output:
        receipt="results/.work/{analysis}/{scope}/cluster_som.json",
    log:
        "results/logs/{analysis}/cluster_som.{scope}.log",
    localrule: True
    priority: 3
    conda:
        "../envs/models.yaml"
    threads: 1
    resources:
        mem_mb=budget.memory(1000),
        runtime=budget.minutes(10, per_thousand_samples=0.5),
    params:
        recipe=plan.recipe("cluster_som"),
    script:
        "../scripts/cluster_som.py"
