# One image for the run, the scheduler and the workers. Build it from the repository's root.
# BASE is any Debian image. A Gateway's users need its Python minor version, so for 3.12 take
# python:3.12-slim; a base without Python gets Debian's.
ARG BASE=debian:bookworm-slim
FROM ${BASE}

RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates libexpat1 \
 && { command -v python3 || apt-get install --yes --no-install-recommends python3-venv; } \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 1000 --no-create-home --home-dir /tmp cloudmap \
 && python3 -m venv /opt/cloudmap

ARG EXTRAS=gateway,kubernetes
COPY . /usr/src/cloudmap
# The optional secret is a bundle of certificates, for a network that inspects TLS.
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca; fi \
 && /opt/cloudmap/bin/pip install --no-cache-dir \
      --constraint /usr/src/cloudmap/requirements.lock "/usr/src/cloudmap[${EXTRAS}]"

# Everything that is written goes under /tmp, so the root file system can be read-only.
ENV PATH=/opt/cloudmap/bin:${PATH} \
    HOME=/tmp \
    NUMBA_CACHE_DIR=/tmp/numba \
    PYTHONUNBUFFERED=1
USER 1000:1000
WORKDIR /tmp

# No entry point: a Gateway gives its scheduler's and workers' commands as arguments.
CMD ["cloudmap", "--help"]
