# The image of the Docker sandbox: the runtimes for steps and targets, and the supervisor.
# The base must be of the Debian family. One without Node.js gets the distribution's.
ARG BASE_IMAGE=node:22-trixie-slim

FROM ${BASE_IMAGE} AS system
USER root
RUN export DEBIAN_FRONTEND=noninteractive \
    && apt-get update \
    && apt-get install --yes --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
        ca-certificates curl g++ git make netbase nftables python-is-python3 python3-dev \
        python3-pip tzdata $(command -v npm >/dev/null || echo nodejs npm) \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
RUN sed -i '/^[^:]*:[^:]*:1000:/d' /etc/passwd /etc/group \
    && echo 'user:x:1000:1000::/home/user:/bin/sh' >>/etc/passwd \
    && echo 'user:x:1000:' >>/etc/group

# A stage of its own keeps this machine's index and CAs out of the finished image.
FROM system AS libraries
ARG PIP_INDEX_URL
COPY host-ca.pem /host-ca.pem
RUN python3 -m pip install --cert /host-ca.pem --only-binary :all: --no-cache-dir \
    --target /libraries 'cryptography>=44' 'h11>=0.16' 'uv>=0.9' \
    && mv /libraries/bin/uv /uv && rm -r /libraries/bin

FROM system
# The databases that Debian has. The sidecar makes their data folders.
RUN export DEBIAN_FRONTEND=noninteractive \
    && mkdir -p /etc/postgresql-common \
    && echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.conf \
    && apt-get update \
    && apt-get install --yes --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
        -o Dpkg::Options::=--force-confold mariadb-client-core mariadb-server-core postgresql \
        redis-server \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
COPY --from=libraries /uv /usr/local/bin/uv
COPY --from=libraries /libraries /opt/litmus
COPY guest /opt/litmus/guest
RUN python3 -m compileall -q /opt/litmus/guest
ENTRYPOINT []
