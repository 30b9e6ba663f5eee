# Data: Rijkswaterstaat; Leewis, Verduin & Stolk 2017; Soetaert & Beauchard (EMODnet/Btrait).
title: Dutch North Sea macrobenthos
samples:
  path: data/northsea_mwtl/density.csv
  id: [station, year]
  station: station
  cruise: year
  x: x
  y: y
tables:
  macrofauna: {path: data/northsea_mwtl/density.csv, names: taxon, values: density, duplicates: sum}
  positions: data/northsea_mwtl/stations.csv
  abiotics: data/northsea_mwtl/abiotics.csv
grid:
  depth: data/northsea_mwtl/depth_5km.tif
analyses:
  associations:
    kind: association
    species: macrofauna
    predictors: [abiotics]
  richness:
    kind: continuous
    response: {table: macrofauna, index: richness, units: taxa}
    predictors: [abiotics]
monitoring:
  baseline: [1995, 1996, 1997, 1998, 1999, 2000, 2001, 2002, 2003, 2004, 2005, 2006, 2007, 2008, 2009, 2010]
figures:
  units: {depth: m, D50: µm}
