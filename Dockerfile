# docker build .                              CPU
# docker build --build-arg VARIANT=cuda .     NVIDIA GPU

# Any Debian or Ubuntu image whose `python` is 3.11 or later, with venv.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS base
# numba's threads need libgomp.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*
ENV PATH=/opt/outpace/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/outpace \
    OUTPACE_HOME=/var/lib/outpace \
    PYTHONUNBUFFERED=1

FROM base AS build
ARG VARIANT=cpu
# pip's options for finding torch, such as "--no-index --find-links /wheels".
ARG TORCH_SOURCE=""
ENV PIP_CONSTRAINT=/source/constraints.txt PIP_NO_CACHE_DIR=1
WORKDIR /source
COPY constraints.txt .
RUN python -m venv /opt/outpace \
    && case "$VARIANT" in \
        cpu) pip install --no-deps ${TORCH_SOURCE:---index-url https://download.pytorch.org/whl/cpu} torch ;; \
        cuda) pip install $TORCH_SOURCE torch ;; \
        *) echo "VARIANT must be cpu or cuda" >&2; exit 1 ;; \
    esac
COPY . .
# numba's cache goes by the sources' times, and a layer keeps only whole seconds of those.
RUN if [ "$VARIANT" = cuda ]; then pip install ".[cuda]"; else pip install .; fi \
    && find /opt/outpace/lib/*/site-packages/outpace -name '*.py' -exec touch -d @0 {} + \
    && python -m compileall -q /opt/outpace/lib/*/site-packages/outpace \
    && python -P -c "from outpace.jobs.warm_up import warm_up; warm_up()"

FROM base
RUN useradd --uid 10001 --create-home --home-dir /var/lib/outpace outpace
COPY --from=build /opt/outpace /opt/outpace
# Writable, because another model of CPU compiles its own kernels.
COPY --from=build --chown=outpace /var/cache/outpace /var/cache/outpace
USER 10001
WORKDIR /var/lib/outpace
EXPOSE 8000
CMD ["outpace", "serve", "--host", "0.0.0.0", "--port", "8000"]
