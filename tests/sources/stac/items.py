"""Items for tests."""

import json

from rasterio.warp import transform_bounds

from tests.covariates.scenery import GRID


def item(name, date, assets, grid=GRID, collection="greenness", **properties):
    return {
        "type": "Feature",
        "stac_version": "1.0.0",
        "id": name,
        "collection": collection,
        "bbox": list(transform_bounds(grid.crs, "EPSG:4326", *grid.bounds)),
        "properties": {"datetime": date and f"{date}T10:30:00Z", **properties},
        "assets": {key: {"href": a} if isinstance(a, str) else a for key, a in assets.items()},
        "links": [],
    }


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, list):
        content = {"type": "FeatureCollection", "features": content}
    path.write_text(json.dumps(content))
    return str(path)
