rule draw_figures:
    """Every figure of one analysis, or of the survey, from its tables and maps."""
    input:
        plan.needs("draw_figures"),
    output:
        receipt="results/.work/{analysis}/all/draw_figures.json",
    log:
        "results/logs/{analysis}/draw_figures.log",
    localrule: True
    conda:
        "../envs/figures.yaml"
    threads: budget.threads
    resources:
        mem_mb=budget.memory(1000),
        runtime=budget.minutes(15),
    params:
        recipe=plan.recipe("draw_figures"),
    script:
        "../scripts/draw_figures.py"


rule write_report:
    """The whole study in one offline page."""
    input:
        plan.needs("write_report"),
    output:
        page=report("results/report.html", category="Report"),
        receipt="results/.work/survey/all/write_report.json",
    log:
        "results/logs/survey/write_report.log",
    localrule: True
    conda:
        "../envs/figures.yaml"
    threads: 1
    resources:
        mem_mb=budget.memory(1000),
        runtime=budget.minutes(10),
    params:
        recipe=plan.recipe("write_report"),
    script:
        "../scripts/write_report.py"
