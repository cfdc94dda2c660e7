# commreplay on a PyTorch image, whose NCCL it then runs. The context is the wheel's folder:
#
#   tools/package
#   docker build -f examples/kubernetes/Dockerfile -t REGISTRY/commreplay:0.1.0 dist
#
# To replay with the libraries that your job uses, give its image: --build-arg BASE=IMAGE.
ARG BASE=pytorch/pytorch:2.15.0-cuda13.2-cudnn9-runtime
FROM ${BASE}

# Open MPI coordinates the ranks, and NCCL needs the verbs providers to find InfiniBand or RoCE.
# Only an MPIJob needs ssh. The host keys that the package makes must not be published in an image.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ibverbs-providers openmpi-bin openssh-client openssh-server \
    && rm -rf /var/lib/apt/lists/* /etc/ssh/ssh_host_*

# The MPI Operator makes a key for each job, and mounts it at /root/.ssh, in a folder whose modes
# sshd would refuse. That key is the host key too. Port 2222 is free even on the host's network.
RUN mkdir -p /run/sshd \
    && printf '%s\n' 'Port 2222' 'HostKey /root/.ssh/id_rsa' 'StrictModes no' \
        'PasswordAuthentication no' >/etc/ssh/sshd_config.d/mpijob.conf \
    && printf '%s\n' 'Host *-worker-*' '  Port 2222' '  StrictHostKeyChecking no' \
        '  UserKnownHostsFile /dev/null' '  LogLevel ERROR' >/etc/ssh/ssh_config.d/mpijob.conf

# The wheel must go beside PyTorch, which newer images keep in the system's Python (PEP 668).
# Unlike the flag, the variable is no error to an older pip.
RUN --mount=type=bind,target=/wheels \
    PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --no-cache-dir --no-index \
        --find-links /wheels commreplay \
    && commreplay --version
