# Data: Yaginuma, Gallucci, Vieira, Gheller, Brito, Corbisier & Fonseca. The depth grid is interpolated from isobaths.
title: Santos Basin nematodes
samples: {path: data/santos/coords.csv, id: station, station: station, x: Long, y: Lat}
tables:
  nematodes: data/santos/nematodes_log10.csv
  density: data/santos/DERIVED_nematodes_density.csv
grid:
  depth: data/santos/DERIVED_depth_from_isobaths.tif
analyses:
  associations: {kind: association, species: nematodes, transform: none, clusters: 6}
  shannon: {kind: continuous, response: {table: density, index: shannon}}
figures: {land: data/santos/land.geojson, units: {depth: m}}
