# One kohonen map. Arguments: columns, rows, epochs, mode and distance.
library(kohonen)
arguments <- commandArgs(TRUE)
size <- as.integer(arguments[1:3])
X <- as.matrix(read.csv("X.csv"))
grid <- somgrid(size[1], size[2], "hexagonal", "gaussian")
set.seed(1)
seconds <- system.time(map <- som(X, grid, rlen = size[3], mode = arguments[4], dist.fcts = arguments[5]))[["elapsed"]]
cat(jsonlite::toJSON(list(seconds = seconds, codebook = unname(map$codes[[1]])), auto_unbox = TRUE))
