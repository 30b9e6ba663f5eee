# One ranger forest. Arguments: trees and mtry.
arguments <- as.integer(commandArgs(TRUE))
X <- as.matrix(read.csv("X.csv"))
y <- read.csv("y.csv")[[1]]
loadNamespace("ranger")
seconds <- system.time(
  fit <- ranger::ranger(x = X, y = y, num.trees = arguments[1], mtry = arguments[2], num.threads = 1, oob.error = FALSE, verbose = FALSE)
)[["elapsed"]]
predicted <- predict(fit, as.matrix(read.csv("unseen.csv")))$predictions
cat(jsonlite::toJSON(list(seconds = seconds, predicted = predicted), auto_unbox = TRUE))
