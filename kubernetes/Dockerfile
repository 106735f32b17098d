# profd's container image. Put the package from `make deb` into this folder, and then:
#
#   docker build --build-arg BASE=debian:12-slim -t profd kubernetes
#
# BASE must be the release on which the package was built. The nodes may run any other.
ARG BASE
FROM ${BASE}

COPY profd_*.deb /tmp/

# The helpers run as the user profd, and its group may read the history on the node. An id that the
# package chose would be 999 or near it, which on the node belongs to someone else, and could change
# with the image. These two lie above the ids of system accounts and of people.
#
# The package asks for systemd only to make its users, which the standalone program does as well.
# The certificates are for debuginfod servers and the fleet's ClickHouse.
#
# The last line makes profd record the whole host from its start.
RUN mkdir -p /etc/sysusers.d && \
    printf 'u profd 60900\nu profd-fleet 60901\n' >/etc/sysusers.d/profd.conf && \
    apt-get update && \
    apt-get install -y --no-install-recommends systemd-standalone-sysusers ca-certificates /tmp/profd_*.deb && \
    rm -rf /tmp/profd_*.deb /var/lib/apt/lists/* && \
    printf '\ntargets:\n  host:\n    all: true\n' >>/etc/profd/profd.yaml

CMD ["profd"]
