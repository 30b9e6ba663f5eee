# Data: Rijkswaterstaat; Leewis, Verduin & Stolk 2017; Soetaert & Beauchard (EMODnet/Btrait).
title: Sediment types, then organic carbon, then fauna
samples:
  path: data/northsea_mwtl/density.csv
  id: [station, year]
  station: station
  cruise: year
  x: x
  y: y
  where: year >= 2006
  aggregate: station
tables:
  macrofauna: {path: data/northsea_mwtl/density.csv, names: taxon, values: density, duplicates: sum}
  positions: data/northsea_mwtl/stations.csv
  grains: {path: data/northsea_mwtl/abiotics.csv, columns: [D50, mud, sand, gravel, porosity]}
  water: {path: data/northsea_mwtl/abiotics.csv, columns: [depth, orbitalVelMean, tidalVelMean, bedstress, salinity]}
  carbon: {path: data/northsea_mwtl/abiotics.csv, columns: POC}
grid:
  depth: data/northsea_mwtl/depth_5km.tif
analyses:
  sediment: {kind: association, species: grains, scale: true, clusters: 3, order_by: mud, predictors: [water]}
  organic: {kind: continuous, response: {table: carbon, column: POC}, predictors: [sediment, water]}
  fauna: {kind: continuous, response: {table: macrofauna, index: shannon}, predictors: [organic, sediment]}
