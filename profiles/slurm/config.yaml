executor: slurm
jobs: 100
local-cores: 2
latency-wait: 30
retries: 2  # each with more memory and time
