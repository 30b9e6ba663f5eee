# Data: BATS/BIOS. They have no light, so Scardi's two baselines cannot be run on them.
title: Primary production at BATS
samples: {path: data/primary_production/matched_data_from_BATS_trimmed.csv, date: yymmdd, where: PP > 0}
derive:
  day_length: day_length(31.67, day_of_year)
  sin_date: sin_year(day_of_year)
  cos_date: cos_year(day_of_year)
analyses:
  production:
    kind: continuous
    response: {column: PP, scale: log, units: mg C/m³/day}
    predictors: [Depth, Chl, Temp, NO3, day_length, sin_date, cos_date]
    learner: [network, linear, forest]
