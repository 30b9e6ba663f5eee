"""The typed config, the order of analyses and the digests. Light: the Snakefile imports it."""
