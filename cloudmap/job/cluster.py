"""The [cluster] table. Nothing in it changes a result."""

import re
from collections.abc import Iterator
from typing import Any, Literal, Self

import dask.system
from pydantic import Field, JsonValue, model_validator

from cloudmap.job.section import Location, Section

REMOTE_WORKERS = 4
_KINDS_OF_KEY = {
    "address": ("address", "gateway", "kubernetes"),
    "min_workers": ("gateway", "kubernetes"),
    "auth": ("gateway",),
    "proxy_address": ("gateway",),
    "options": ("gateway",),
    "manifest": ("kubernetes",),
    "namespace": ("kubernetes",),
}
_SECRET_NAME = re.compile(
    r"((?<!pull)(?<!pull.)secret|passw(or)?d|token|credentials?|connection.?string"
    r"|(access|account|api|private|secret|subscription).?key(.?id)?)$",
    re.IGNORECASE,
)
_SECRET_TEXT = re.compile(
    r"\b(AKIA|ASIA)[A-Z0-9]{16}\b|PRIVATE KEY-----|://[^/\s:]*:[^/\s]*@"
    r"|(secret|password|token|signature|\bsig|access_key(_id)?)=[^\s&]",
    re.IGNORECASE,
)


def credentials(value: Any, path: str = "") -> Iterator[str]:
    """The keys of nested tables and lists whose names or values look like a credential.

    >>> list(credentials({"env": {"AWS_REGION": "eu-west-1", "AWS_SESSION_TOKEN": "x"}}))
    ['env.AWS_SESSION_TOKEN']
    """
    if isinstance(value, dict):
        # Kubernetes writes a variable as {name: ..., value: ...}.
        named = {str(value["name"]): value["value"]} if {"name", "value"} <= value.keys() else value
        for key, item in named.items():
            yield from credentials(item, f"{path}.{key}".lstrip("."))
    elif isinstance(value, list):
        for item in value:
            yield from credentials(item, path)
    elif (
        value
        and not isinstance(value, bool)
        and (_SECRET_NAME.search(path) or _SECRET_TEXT.search(str(value)))
    ):
        yield path


class ClusterSection(Section):
    kind: Literal["local", "address", "gateway", "kubernetes"] = Field(
        "local", description="Where the work runs."
    )
    workers: int | None = Field(
        None,
        ge=1,
        le=10_000,
        description="How many workers to start, or at most with min_workers. "
        f"Default: one for each core of this machine, or {REMOTE_WORKERS} remote ones.",
    )
    min_workers: int | None = Field(
        None, ge=0, description="Lets a remote cluster grow and shrink with the work, down to this."
    )
    timeout: float = Field(
        600,
        gt=0,
        le=86_400,
        description="Seconds to wait for the cluster to start, and for a worker when there is none.",
    )
    address: str | None = Field(
        None,
        description='The scheduler, as "tcp://host:8786", or the Gateway, as "https://host". '
        "A Gateway's default is in Dask's configuration, and on Kubernetes it is the cluster's service.",
    )
    auth: Literal["basic", "jupyterhub", "kerberos"] | None = Field(
        None, description="How to sign in to the Gateway. Default: as in Dask's configuration."
    )
    proxy_address: str | None = Field(
        None, description="Where the Gateway serves its schedulers, if not at its address."
    )
    options: dict[str, JsonValue] = Field(
        {}, description="The cluster options that the Gateway's administrator offers."
    )
    manifest: Location | None = Field(
        None, description="A DaskCluster in YAML, of which each run creates its own copy."
    )
    namespace: str | None = Field(
        None, description="The Kubernetes namespace. Default: the manifest's, else the current one."
    )

    @model_validator(mode="before")
    @classmethod
    def _no_credentials(cls, table: Any) -> Any:
        if key := next(credentials(table), None):
            raise ValueError(
                f"{key} looks like a credential, which a job file must not hold and a Gateway would "
                "show in clear text. Give the workers a workload identity, and put a Gateway's "
                "password in CLOUDMAP_GATEWAY_PASSWORD."
            )
        return table

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        # A local run ignores the other keys, so that --set cluster.kind=local tries any job.
        overridden = self.kind == "local" and "kind" in self.model_fields_set
        for key, kinds in _KINDS_OF_KEY.items():
            if getattr(self, key) not in (None, {}) and self.kind not in kinds and not overridden:
                raise ValueError(
                    f'{key} does not apply to kind = "{self.kind}". '
                    f"Remove it, or set kind to {' or '.join(kinds)}."
                )
        if self.kind == "address" and not self.address:
            raise ValueError(
                'kind = "address" needs the scheduler. Add address = "tcp://host:8786".'
            )
        if self.kind == "kubernetes" and not self.manifest:
            raise ValueError(
                'kind = "kubernetes" needs a DaskCluster. Add manifest = "cluster.yaml".'
            )
        if self.kind == "gateway" and not (self.address or "http://").startswith(
            ("http://", "https://")
        ):
            raise ValueError('a Gateway\'s address is a URL. Write it like "https://host".')
        if self.is_remote and (self.min_workers or 0) > self.size:
            raise ValueError(f"min_workers is more than workers ({self.size}). Raise workers.")
        return self

    @property
    def is_remote(self) -> bool:
        """Whether a run starts its workers on other machines."""
        return self.kind in ("gateway", "kubernetes")

    @property
    def size(self) -> int:
        return self.workers or (REMOTE_WORKERS if self.is_remote else dask.system.CPU_COUNT)
