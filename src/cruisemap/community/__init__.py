"""Transforms, diversity, the self-organising map, clustering and indicator species."""
