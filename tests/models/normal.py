"""A Gaussian predictive distribution, whose scores and functions have closed forms."""

import numpy as np
from scipy.stats import norm


class Normal:
    def __init__(self, mean, sd):
        self.loc, self.scale = np.broadcast_arrays(mean, np.asarray(sd, float))

    def mean(self):
        return self.loc

    def sd(self):
        return self.scale

    def quantile(self, levels):
        return self.loc + self.scale * norm.ppf(levels)[:, None]

    def cdf(self, value):
        return norm.cdf(value, self.loc, self.scale)
