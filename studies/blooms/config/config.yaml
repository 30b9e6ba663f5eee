# Data: SCCOOS/CalHABMAP. Each pier is a station, so the scores are for a pier that was never sampled.
title: Pseudo-nitzschia blooms at California piers
samples:
  path: data/phyto_sccoos/SCCOOS shore stations_2008_2019.csv
  station: location
  cruise: year
  rename:
    Pseudo-nitzschia delicatissima group (cells/L): delicatissima
    Pseudo-nitzschia seriata group (cells/L): seriata
analyses:
  delicatissima: &bloom
    kind: presence
    response: {column: delicatissima, threshold: 10000}
    predictors: [month, Ammonia (uM), Chlorophyll (mg/m3), Nitrate (uM), Nitrite (uM), Phosphate (uM), Silicate (uM), Water Temperature (°C)]
  seriata:
    <<: *bloom
    response: {column: seriata, threshold: 10000}
