"""Importance, minimal depth, interactions and partial dependence."""
