"""Mathematics on monthly climate: units, normals and the bioclimatic variables."""
