# docker build -f cluster/Dockerfile -t tellwhy:0.4.0 .
# PyPI's torch and faiss-gpu bring their own CUDA libraries, so the host needs only
# NVIDIA's driver, 580 or later.
FROM python:3.11-slim-bookworm
# The head's autoscaler sets workers up with ssh and rsync, and KubeRay's probes use wget.
RUN apt-get update && apt-get install -y --no-install-recommends \
    openssh-client procps rsync wget \
    && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml constraints.txt README.md LICENSE /src/
COPY tellwhy /src/tellwhy
RUN DS_BUILD_OPS=0 pip install --no-cache-dir --constraint /src/constraints.txt /src \
    && rm -r /src
# faiss-gpu brings CUDA 12's nvrtc, which torch would find before its own (pytorch issue 178196).
# GKE mounts the host's driver and its tools in /usr/local/nvidia.
ENV LD_LIBRARY_PATH=/usr/local/lib/python3.11/site-packages/nvidia/cu13/lib:/usr/local/nvidia/lib64
ENV PATH=$PATH:/usr/local/nvidia/bin
# The image has no C compiler, which torch's Triton kernels need.
ENV TORCH_DISABLE_NATIVE_JIT=1
ENV RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
