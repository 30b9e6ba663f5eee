# Ordinary kriging and a ranger forest at the unseen samples, on the fitted scale. Both have east, north (km) and depth.
suppressPackageStartupMessages({library(gstat); library(ranger)})
seen <- read.csv("seen.csv")
unseen <- read.csv("unseen.csv")
stations <- aggregate(cbind(east, north, value) ~ station, seen, mean)
empirical <- variogram(value ~ 1, ~ east + north, stations)
model <- suppressWarnings(fit.variogram(empirical, vgm(NA, c("Exp", "Sph"), NA, NA)))
if (any(model$range < 0) || any(model$psill < 0)) model <- vgm(var(stations$value) / 2, "Exp", max(empirical$dist) / 3, var(stations$value) / 2)
forest <- ranger(value ~ east + north + depth, seen, seed = 1, num.threads = 1)
kriged <- function(at) krige(value ~ 1, ~ east + north, stations, at, model, debug.level = 0)$var1.pred
cat(jsonlite::toJSON(digits = NA, list(
  gstat = kriged(unseen), ranger = predict(forest, unseen)$predictions,
  gstat_fitted = kriged(seen), ranger_fitted = forest$predictions
)))
