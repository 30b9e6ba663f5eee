# caret's search over trees x mtry on given folds. Arguments: rf or ranger, and the values of mtry.
suppressPackageStartupMessages({library(caret); library(ranger); library(randomForest)})
arguments <- commandArgs(TRUE)
mtry <- as.integer(arguments[-1])
X <- read.csv("X.csv")
y <- read.csv("y.csv", stringsAsFactors = TRUE)[[1]]
fold <- read.csv("folds.csv")[[1]]
control <- trainControl("cv", index = lapply(setNames(nm = unique(fold)), function(k) which(fold != k)),
                        savePredictions = "final")
search <- function(trees) {
  if (arguments[1] == "rf") return(train(X, y, "rf", ntree = trees, tuneGrid = data.frame(mtry), trControl = control))
  grid <- data.frame(mtry, splitrule = if (is.factor(y)) "gini" else "variance", min.node.size = if (is.factor(y)) 1 else 5)
  train(X, y, "ranger", num.trees = trees, num.threads = 1, tuneGrid = grid, trControl = control)
}
seconds <- system.time(fits <- lapply(c(250, 500), search))[["elapsed"]]
score <- function(p) if (is.factor(y)) mean(p$pred == p$obs) else 1 - mean((p$pred - p$obs)^2) / mean((y - mean(y))^2)
cat(jsonlite::toJSON(list(seconds = seconds, score = max(sapply(fits, function(f) score(f$pred)))), auto_unbox = TRUE))
