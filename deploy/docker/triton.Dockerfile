# NVIDIA's Triton with the models, for a CPU or a GPU. From the repository's root:
#   docker build -f deploy/docker/triton.Dockerfile -t bildtext-triton .
# Its Python backend is built for the image's Python, which must be 3.12.
FROM nvcr.io/nvidia/tritonserver:25.10-py3

# The backend takes its packages from the first python on PATH. /opt/bildtext is Python 3.15, for the probe.
ENV PATH=/opt/backend/bin:/opt/bildtext/bin:$PATH \
    XDG_CACHE_HOME=/opt/cache

# A model beside the default one whose backbones the image should hold too.
ARG BILDTEXT_MODEL=""

RUN --mount=type=bind,target=/source \
    python3 -m pip install --no-cache-dir --target /tmp/uv uv==0.14.1 \
    && UV_PYTHON_INSTALL_DIR=/opt/python /tmp/uv/bin/uv venv --no-cache --python 3.15 /opt/bildtext \
    && /tmp/uv/bin/uv --directory /source pip install --no-cache --python /opt/bildtext --compile-bytecode \
        --constraints /source/constraints.txt --excludes /source/deploy/docker/bildtext.excludes /source \
    && /tmp/uv/bin/uv venv --no-cache --python /usr/bin/python3 /opt/backend \
    && /tmp/uv/bin/uv pip install --no-cache --python /opt/backend --compile-bytecode \
        --requirements /source/workers/bildtext/local/triton-requirements.txt \
        $(grep -E '^(nncf|torch|torchvision)==' /source/constraints.txt) \
    && ln -s /opt/bildtext/lib/python3.15/site-packages/bildtext /opt/backend/lib/python3.12/site-packages/ \
    && python /source/deploy/docker/fetch.py models $BILDTEXT_MODEL \
    && cp -r /source/model_repository /models \
    && chmod -R a+rX /opt/cache /models \
    && rm -rf /tmp/uv

RUN useradd --uid 10001 --home-dir /tmp --no-create-home bildtext
USER 10001

# BILDTEXT_TRITON is for the probe, `bildtext check triton`.
ENV BILDTEXT_TRITON=127.0.0.1:8001 \
    HF_HUB_OFFLINE=1 \
    OMP_NUM_THREADS=1 \
    OPENBLAS_NUM_THREADS=1
WORKDIR /tmp
EXPOSE 8001 8002
ENTRYPOINT ["tritonserver", "--model-repository=/models", "--disable-auto-complete-config", "--allow-http=false", \
    "--grpc-port=8001", "--metrics-port=8002", "--model-control-mode=poll", "--repository-poll-secs=15", \
    "--exit-timeout-secs=5"]
