# Data: Yuting Vicky Lin. Run locate_grid.py first: it writes grid.csv.
title: Stylophora pistillata around Taiwan
samples: {path: data/stylophora/Stylophora_pistillata.xlsx, id: Transect, x: Lon, y: Lat}
tables:
  positions: data/stylophora/cord.xlsx
grid:
  light: {path: grid.csv, variable: light.5, crs: "EPSG:4326", snapshot: true}
  light_10: {path: grid.csv, variable: light.10, crs: "EPSG:4326"}
  light_15: {path: grid.csv, variable: light.15, crs: "EPSG:4326"}
  light_40: {path: grid.csv, variable: light.40, crs: "EPSG:4326"}
  SST: {path: grid.csv, crs: "EPSG:4326"}
  Chl_a: {path: grid.csv, variable: chl, crs: "EPSG:4326"}
analyses:
  cover:
    kind: continuous
    response: {column: SP}
    map_predictors: [light, SST, Chl_a]
    forest: {mtry: [1, 2, 3]}
    scenarios:
      05m: {light: light}
      10m: {light: light_10}
      15m: {light: light_15}
      40m: {light: light_40}
      warmer: {SST: SST + 2}
