# A job's params hold a digest of its code. The `code` trigger goes by file times, and would rerun all after a reinstall.
rerun-triggers: [mtime, params, input, software-env]
rerun-incomplete: true
keep-going: true
# The default scheduler starts a solver for each round, which takes longer than many of the jobs.
scheduler: greedy
