# Data: NOAA Alaska Fisheries Science Center, and ETOPO.
title: Eastern Bering Sea trawls, 1982–84
samples:
  path: data/ebs_trawl/ebs1982_1984.csv
  id: [VESSEL, CRUISE, HAUL]
  cruise: YEAR
  x: LONGITUDE
  y: LATITUDE
  missing: -9999
  rename: {BOT_DEPTH: depth}
tables:
  catch: {path: data/ebs_trawl/ebs1982_1984.csv, names: SID, values: WTCPUE}
grid:
  depth: data/ebs_trawl/etopo_5min.tif
analyses:
  assemblages: {kind: association, species: catch, transform: fourth-root, predictors: [BOT_TEMP, SURF_TEMP]}
  pollock:
    kind: continuous
    title: Walleye pollock
    response: {table: catch, column: 21740, scale: fourth-root, units: kg/ha}
    predictors: [BOT_TEMP, SURF_TEMP]
figures:
  units: {depth: m, BOT_TEMP: °C, SURF_TEMP: °C}
