# docker build .                              CPU
# docker build --build-arg VARIANT=cuda .     NVIDIA GPU
ARG VARIANT=cpu

FROM python:3.11-slim-bookworm AS base
# numba's threads need libgomp.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*
ENV PATH=/opt/outpace/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/outpace \
    OUTPACE_HOME=/var/lib/outpace \
    PYTHONUNBUFFERED=1

FROM base AS environment
ENV PIP_CONSTRAINT=/source/constraints.txt PIP_NO_CACHE_DIR=1
WORKDIR /source
COPY constraints.txt .
RUN python -m venv /opt/outpace

FROM environment AS torch-cpu
RUN pip install --no-deps --index-url https://download.pytorch.org/whl/cpu torch
ENV EXTRAS=""

FROM environment AS torch-cuda
RUN pip install torch
ENV EXTRAS="[cuda]"

FROM torch-${VARIANT} AS build
COPY . .
# numba's cache goes by the sources' times, and a layer keeps only whole seconds of those.
RUN pip install ".${EXTRAS}" \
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
