# The worker, the desk and ingest. They need a Triton. From the repository's root:
#   docker build -f deploy/docker/bildtext.Dockerfile -t bildtext .
FROM python:3.15-slim-trixie

ENV PATH=/opt/bildtext/bin:$PATH \
    XDG_CACHE_HOME=/opt/cache

RUN --mount=type=bind,target=/source \
    python3 -m pip install --no-cache-dir --target /tmp/uv uv==0.14.1 \
    && /tmp/uv/bin/uv venv --no-cache --python 3.15 --no-managed-python /opt/bildtext \
    && /tmp/uv/bin/uv --directory /source pip install --no-cache --python /opt/bildtext --compile-bytecode \
        --constraints /source/constraints.txt --excludes /source/deploy/docker/bildtext.excludes /source \
    && RATTLER_CACHE_DIR=/tmp/rattler python /source/deploy/docker/fetch.py language \
    && chmod -R a+rX /opt/cache \
    && rm -rf /tmp/uv /tmp/rattler

RUN useradd --uid 10001 --home-dir /tmp --no-create-home bildtext \
    && install -d -o bildtext -m 700 /data
USER 10001

# Only /tmp need be writable. A volume on /data is for what must outlast the container.
ENV BILDTEXT_HOME=/tmp/bildtext \
    BILDTEXT_METRICS_HOST=0.0.0.0 \
    OMP_NUM_THREADS=1 \
    OPENBLAS_NUM_THREADS=1
WORKDIR /tmp
EXPOSE 8400 9400
ENTRYPOINT ["bildtext"]
CMD ["worker"]
