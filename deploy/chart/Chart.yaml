apiVersion: v2
name: cloudmap
description: A cloudmap job, run once or on a schedule, on a Dask cluster that it starts itself
type: application
version: 0.1.0
kubeVersion: ">=1.27.0-0"
