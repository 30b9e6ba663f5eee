"""Bring the survey and the grid together, check them, and cut out what each analysis needs."""
