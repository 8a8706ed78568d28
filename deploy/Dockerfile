# From the repository's root: docker build -f deploy/Dockerfile -t stream-gp:0.2.0 .
FROM python:3.11-slim AS build
COPY pyproject.toml README.md LICENSE /source/
COPY stream_gp /source/stream_gp
RUN python -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir "/source[ros,avro]"

FROM python:3.11-slim
COPY --from=build /opt/venv /opt/venv

# Kernels are cached for one kind of processor, so name a kind that all your nodes have.
# On ARM, build with --build-arg CPU=generic.
ARG CPU=x86-64-v3
ENV PATH=/opt/venv/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/numba \
    NUMBA_CPU_NAME=$CPU \
    NUMBA_CPU_FEATURES="" \
    STREAM_GP_METRICS_HOST=0.0.0.0

RUN useradd --uid 10001 --no-create-home stream-gp && install -d -o stream-gp $NUMBA_CACHE_DIR
USER 10001
COPY deploy/warm.py /opt/warm.py
RUN python /opt/warm.py

# Open for /metrics and the probes. The status page needs STREAM_GP_OPERATOR_TOKEN to be set.
EXPOSE 9464
ENTRYPOINT ["stream-gp"]
CMD ["serve"]
