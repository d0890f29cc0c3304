# A stage by terra and ranger, on every core. Prints its seconds, and those of what is no part of it.
# Usage: Rscript stages.R sample|fit|predict SOURCE OUTPUT
suppressPackageStartupMessages({library(terra); library(ranger)})
arguments <- commandArgs(TRUE)
file <- function(name) file.path(arguments[2], name)
covariates <- function() rast(Sys.glob(file("*.tif")))
seconds <- function(work) system.time(work, gcFirst = FALSE)[["elapsed"]]

table <- read.csv(file("table.csv"))
grow <- function(rows) {
  ranger(x = table[rows, -1], y = table[rows, 1], num.trees = 500, mtry = (ncol(table) - 1) %/% 3,
         quantreg = TRUE, oob.error = FALSE, seed = 1)
}
quantiles <- function(forest, cells, threads = NULL) {
  predict(forest, cells, type = "quantiles", quantiles = c(0.05, 0.5, 0.95), num.threads = threads)$predictions
}
# ranger's own threads only find the leaves.
on_both_cores <- function(forest, cells) {
  halves <- split(cells, seq_len(nrow(cells)) > nrow(cells) / 2)
  do.call(rbind, parallel::mclapply(halves, quantiles, forest = forest, threads = 1, mc.cores = 2))
}

aside <- seconds(if (arguments[1] == "predict") forest <- grow(TRUE))
warm <- seconds(switch(arguments[1],
  sample = {
    stack <- covariates()
    extract(stack, as.matrix(read.csv(file("samples.csv"))[1:2]))
    global(stack, "notNA")
  },
  fit = {
    folds <- seq_len(nrow(table)) %% 10
    for (fold in 0:9) quantiles(grow(folds != fold), table[folds == fold, -1])
    grow(TRUE)
  },
  predict = {
    stack <- covariates()
    names(stack) <- names(table)[-1]
    predict(stack, forest, fun = on_both_cores, filename = file.path(arguments[3], "maps.tif"),
            wopt = list(steps = ceiling(ncell(stack) / 50000), progress = 0))
  }
))
cat(sprintf('{"warm": %f, "aside": %f}\n', warm, aside))
