# Writes from_r.json: simulated tables, and what R's packages make of them. Run it in this folder.
suppressMessages({library(kohonen); library(randomForest); library(vegan); library(jsonlite)})
set.seed(1)
counts <- matrix(rpois(30 * 8, rexp(30 * 8, 0.3)), 30)
counts[, 1] <- counts[, 1] + 1
table <- round(matrix(rexp(40 * 5), 40), 4)
start <- table[1:12, ] + 0.01

batch <- function(topology, neighbourhood, torus, distance) {
  grid <- somgrid(3, 4, topology, neighbourhood, torus)
  fitted <- som(table, grid, rlen = 15, mode = "batch", init = start, dist.fcts = distance, radius = c(1.4, 0.4))
  list(topology = topology, neighbourhood = neighbourhood, torus = torus, distance = distance,
       codebook = unname(fitted$codes[[1]]))
}
x <- round(matrix(runif(200 * 6), 200), 3)
y <- round(10 * sin(pi * x[, 1] * x[, 2]) + 20 * (x[, 3] - 0.5)^2 + 10 * x[, 4] + rnorm(200), 3)
classes <- cut(y, 3, labels = FALSE)
forests <- replicate(10, randomForest(x, y, importance = TRUE), simplify = FALSE)
methods <- c("total", "max", "frequency", "range", "pa", "chi.square", "hellinger")
linkages <- c("ward.D", "ward.D2", "single", "complete", "average", "mcquitty", "median", "centroid")

write_json(list(
  counts = counts, table = table, start = start, x = x, y = y, classes = classes,
  batch = list(batch("hexagonal", "gaussian", FALSE, "euclidean"), batch("rectangular", "bubble", FALSE, "manhattan"),
               batch("hexagonal", "gaussian", TRUE, "sumofsquares")),
  transforms = c(sapply(methods, function(m) matrix(decostand(counts, m), 30), simplify = FALSE),
                 list(log = matrix(decostand(counts, "log", logbase = 2), 30))),
  diversity = list(shannon = diversity(counts), simpson = diversity(counts, "simpson"), richness = specnumber(counts)),
  bray = as.vector(vegdist(counts)),
  heights = sapply(linkages, function(m) hclust(dist(table), m)$height, simplify = FALSE),
  forest = list(
    r2 = mean(sapply(forests, function(f) tail(f$rsq, 1))),
    leaves = mean(sapply(forests, function(f) mean(treesize(f)))),
    permutation = rowMeans(sapply(forests, function(f) importance(f, scale = FALSE)[, 1])),
    impurity = rowMeans(sapply(forests, function(f) importance(f)[, 2])),
    accuracy = mean(replicate(10, 1 - tail(randomForest(x, factor(classes))$err.rate[, 1], 1))))
), "from_r.json", digits = 10, auto_unbox = TRUE)
