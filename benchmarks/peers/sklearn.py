"""Components, and a process's fit and map, by scikit-learn."""

from sklearn.decomposition import PCA
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.model_selection import cross_val_predict

from benchmarks.peers.files import by_tile, read_table, stacked

COMPONENTS = 3


def components(source):
    """It takes no gaps, and holds the whole series in memory."""

    def stage(output):
        stack = stacked(source).persist()
        pca = PCA(COMPONENTS, svd_solver="covariance_eigh").fit(
            stack.compute().reshape(len(stack), -1).T
        )
        by_tile(stack, lambda cells: pca.transform(cells).T, COMPONENTS, output)

    return stage


def fit(source):
    """One length scale for all covariates, since one for each takes far longer. Ten folds and a last fit."""
    table = read_table(f"{source}/table.csv")
    X, y = table[:, 1:], table[:, 0]
    model = GaussianProcessRegressor(
        1.0 * kernels.Matern(6.0, nu=0.5) + kernels.WhiteKernel(0.3), normalize_y=True
    )
    return lambda output: (cross_val_predict(model, X, y, cv=10, n_jobs=2), model.fit(X, y))
