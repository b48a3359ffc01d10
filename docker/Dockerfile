# Two images: `runtime` for the services, and `training`, which adds torch. docker/build makes both.
FROM python:3.11-slim-trixie AS base
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONUNBUFFERED=1 HOME=/tmp
ENV PATH=/opt/barncount/bin:$PATH

FROM base AS runtime-build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY services services
COPY training training
COPY model_repository model_repository
RUN python -m venv /opt/barncount && pip install --constraint constraints.txt ".[server]"

FROM runtime-build AS training-build
RUN pip install --constraint constraints.txt ".[server,train]"
# A training Job has no way out to the internet, so the ImageNet weights come with it.
ENV HF_HUB_CACHE=/opt/barncount/weights
RUN python -m barncount_training.networks

FROM base AS training
COPY --from=training-build /opt/barncount /opt/barncount
ENV HF_HUB_CACHE=/opt/barncount/weights HF_HUB_OFFLINE=1 USER=barncount
# GKE mounts NVIDIA's driver here, and leaves it to the image to look there.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64 NVIDIA_DRIVER_CAPABILITIES=compute,utility
RUN install -d -o 10001 -g 10001 /data
USER 10001:10001
WORKDIR /tmp
ENTRYPOINT ["barncount"]

FROM base AS runtime
COPY --from=runtime-build /opt/barncount /opt/barncount
USER 10001:10001
WORKDIR /tmp
ENTRYPOINT ["barncount"]
