"""Each stage beside its peers: by the command and from Python, on disk and MinIO, small and large."""
