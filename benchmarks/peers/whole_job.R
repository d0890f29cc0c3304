# The job of edgeroi-full.toml by hand: terra, and ranger's quantile forest on every core.
# Usage: Rscript whole_job.R EDGEROI_FOLDER HARMONISED_SAMPLES OUTPUT_FOLDER
suppressPackageStartupMessages({library(terra); library(ranger)})
arguments <- commandArgs(TRUE)
layer <- function(name) rast(file.path(arguments[1], paste0(name, ".tif")))

dem <- layer("90m/elevation")
coarse <- rast(lapply(paste0("250m/", c("DEMSRT5", "TWISRT5", "EV1MOD5", "EV2MOD5", "EV3MOD5")), layer))
stack <- c(
  dem, terrain(dem, c("slope", "aspect"), neighbors = 4),
  rast(lapply(paste0("90m/", c("twi", "landsat_b3", "landsat_b4")), function(n) project(layer(n), dem))),
  project(coarse, dem), project(layer("250m/PMTGEO5"), dem, method = "near"),
  init(dem, "x"), init(dem, "y")
)
names(stack) <- paste0("v", seq_len(nlyr(stack)))
cells <- as.data.frame(stack, na.rm = FALSE)
mapped <- complete.cases(cells)

samples <- read.csv(arguments[2])
samples <- samples[samples$design == "random", ]
for (target in split(samples, paste(samples$property, samples$depth))) {
  X <- cells[cellFromXY(dem, cbind(target$x, target$y)), ]
  target <- target[complete.cases(X), ]
  X <- X[complete.cases(X), ]
  grow <- function(rows) {
    ranger(x = X[rows, ], y = target$observed[rows], num.trees = 500, mtry = ncol(X) %/% 3, quantreg = TRUE, seed = 1)
  }
  held <- numeric(nrow(X))
  for (fold in unique(target$fold)) {
    test <- target$fold == fold
    forest <- grow(!test)
    held[test] <- predict(forest, X[test, ])$predictions
    predict(forest, X[test, ], type = "quantiles", quantiles = c(0.05, 0.95))
  }
  forest <- grow(TRUE)
  maps <- matrix(NA_real_, nrow(cells), 3)
  maps[mapped, 1] <- predict(forest, cells[mapped, ])$predictions
  maps[mapped, 2:3] <- predict(forest, cells[mapped, ], type = "quantiles", quantiles = c(0.05, 0.95))$predictions
  for (i in 1:3) {
    file <- file.path(arguments[3], paste0(target$property[1], target$depth[1], i, ".tif"))
    suppressWarnings(writeRaster(setValues(dem, maps[, i]), file, filetype = "COG"))
  }
  cat(1 - mean((held - target$observed)^2) / mean((target$observed - mean(target$observed))^2), "\n")
}
