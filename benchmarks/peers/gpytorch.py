"""An exact process of one Matérn term in float32, with a length scale for each covariate."""

import contextlib
import warnings
from concurrent.futures import ThreadPoolExecutor

import gpytorch
import numpy as np
import torch

# Two threads with a task each are faster than both on one.
torch.set_num_threads(1)
warnings.simplefilter("ignore")

STEPS, BATCH = 15, 1024


class Exact(gpytorch.models.ExactGP):
    def __init__(self, X, y):
        super().__init__(X, y, gpytorch.likelihoods.GaussianLikelihood())
        self.kernel = gpytorch.kernels.MaternKernel(0.5, ard_num_dims=X.shape[1])
        self.kernel.lengthscale = 6.0

    def forward(self, x):
        return gpytorch.distributions.MultivariateNormal(torch.zeros(len(x)), self.kernel(x))


@contextlib.contextmanager
def fastest(cached=True):
    """Cholesky factors, not iterations; and ``cached`` keeps the variance's factor between batches."""
    with (
        gpytorch.settings.fast_pred_var(cached),
        gpytorch.settings.max_cholesky_size(10**6),
        gpytorch.settings.max_eager_kernel_size(0),
        gpytorch.settings.debug(False),
    ):
        yield


def mean_and_sd(model, cells, batch=BATCH):
    with torch.no_grad():
        return torch.hstack(
            [torch.stack([f.mean, f.variance.sqrt()]) for f in map(model, cells.split(batch))]
        )


def _samples(source):
    from benchmarks.peers.files import read_table

    table = torch.tensor(read_table(f"{source}/table.csv"), dtype=torch.float32)
    return table[:, 1:], (table[:, 0] - table[:, 0].mean()) / table[:, 0].std()


def fit(source):
    """Ten folds and a last fit, each by a few steps of Adam, far fewer than it needs to converge."""
    X, y = _samples(source)

    def one(fold):
        held = torch.arange(len(y)) % 10 == fold
        model = Exact(X[~held], y[~held])
        evidence = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
        optimiser = torch.optim.Adam(model.parameters(), 0.2)
        for _ in range(STEPS):
            optimiser.zero_grad()
            (-evidence(model(X[~held]), y[~held])).backward()
            optimiser.step()
        mean_and_sd(model.eval(), X[held] if held.any() else X[:1])

    def stage(output):
        with fastest(), ThreadPoolExecutor(2) as pool:
            list(pool.map(one, range(11)))

    return stage


def predict(source):
    """The mean and sd alone, with no quantiles and no area of applicability."""
    from benchmarks.peers.files import by_tile, stacked

    X, y = _samples(source)
    model = Exact(X, y).eval()
    with fastest():
        mean_and_sd(model, X[:1])

    def stage(output):
        with fastest():
            by_tile(
                stacked(source),
                lambda cells: mean_and_sd(model, torch.from_numpy(np.array(cells))).numpy(),
                2,
                output,
            )

    return stage
