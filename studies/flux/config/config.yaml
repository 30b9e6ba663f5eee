# Data: FLUXNET2015 and the investigators of CH-Dav; B. Stocker.
title: Gross primary production at Davos
samples: {path: data/fluxnet/CH-Dav_daily.csv, id: TIMESTAMP, date: TIMESTAMP, where: NEE_VUT_REF_QC >= 0.8}
analyses:
  gpp:
    kind: continuous
    response: {column: GPP_NT_VUT_REF, units: g C/m²/day}
    predictors: [TA_F, SW_IN_F, LW_IN_F, VPD_F, PA_F, P_F, WS_F]
    learner: [linear, knn, forest]
