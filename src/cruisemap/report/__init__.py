"""The study in one offline page."""
