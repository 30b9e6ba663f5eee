# Both Santos workflows on a study's files, on two cores. Arguments: rf or ranger, the folder, and the values of mtry.
suppressPackageStartupMessages({library(caret); library(kohonen); library(vegan); library(doParallel)})
registerDoParallel(2)
set.seed(1)
arguments <- commandArgs(TRUE)
method <- arguments[1]
read <- function(name) read.csv(file.path(arguments[2], name))
samples <- read("samples.csv")
fauna <- do.call(rbind, lapply(list.files(file.path(arguments[2], "macrofauna"), full.names = TRUE), read.csv))
cells <- read.csv("cells.csv")
on_grid <- names(cells)
X <- cbind(samples[on_grid], read("environment.csv")[-1])
X <- predict(preProcess(X, "medianImpute"), X)

species <- log1p(unclass(xtabs(density ~ sample + taxon, fauna))[samples$sample, ])
map <- som(species, somgrid(10, 8, "hexagonal", "gaussian"), rlen = 1000, dist.fcts = "manhattan")
zones <- factor(cutree(hclust(vegdist(map$codes[[1]]), "ward.D2"), 6)[map$unit.classif])

forest <- function(X, y, trees, mtry, control, ...) {
  if (method == "rf") return(train(X, y, "rf", ntree = trees, tuneGrid = data.frame(mtry), trControl = control, ...))
  grid <- data.frame(mtry, splitrule = if (is.factor(y)) "gini" else "variance", min.node.size = if (is.factor(y)) 1 else 5)
  train(X, y, "ranger", num.trees = trees, num.threads = 1, tuneGrid = grid, trControl = control, ...)
}
on_cells <- function(model) if (method == "rf") predict(model, cells) else predict(model$finalModel, cells, num.threads = 2)$predictions

workflow <- function(y) {
  stations <- unique(samples$station)
  training <- samples$station %in% sample(stations, 0.8 * length(stations))
  folds <- unlist(replicate(10, groupKFold(samples$station[training], 5), simplify = FALSE), recursive = FALSE)
  control <- trainControl("cv", index = setNames(folds, seq_along(folds)))
  fits <- lapply(c(250, 500), function(trees) forest(X[training, ], y[training], trees, as.integer(arguments[-(1:2)]), control))
  best <- which.max(sapply(fits, function(fit) if (is.factor(y)) max(fit$results$Accuracy) else -min(fit$results$RMSE)))
  base <- forest(X, y, c(250, 500)[best], fits[[best]]$bestTune$mtry, trainControl("none"))
  predicted <- predict(base, X)
  error <- if (is.factor(y)) as.numeric(predicted != y) else abs(predicted - y)
  meta <- forest(X[on_grid], predicted, 500, 2:3, trainControl("oob"))
  on_cells(suppressWarnings(forest(X[on_grid], error, 200, 1, trainControl("none"))))
  as.numeric(on_cells(meta))
}
cat(jsonlite::toJSON(list(zones = workflow(zones), biomass = workflow(samples$biomass))))
