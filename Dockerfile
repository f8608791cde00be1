# Three images, chosen with --target: server, agent and hfo-agent.
# BASE_IMAGE is Debian or Ubuntu with Python 3.11 or newer and its venv module.
ARG BASE_IMAGE=python:3.11-slim-bookworm
ARG HFO_IMAGE=${BASE_IMAGE}

FROM ${BASE_IMAGE} AS builder
ENV PIP_NO_CACHE_DIR=1
RUN python3 -m venv /builder && /builder/bin/pip install --quiet "pip>=25.1" \
    && python3 -m venv --without-pip /opt/aateam
ENV INSTALL="/builder/bin/pip --python /opt/aateam/bin/python install --quiet --constraint constraints.txt"
WORKDIR /source
COPY pyproject.toml constraints.txt ./

FROM builder AS wheel
COPY . .
RUN /builder/bin/pip wheel --quiet --no-deps --wheel-dir /wheel .

FROM ${BASE_IMAGE} AS runtime
RUN useradd --uid 10001 --home-dir /tmp aateam
ENV PATH=/opt/aateam/bin:$PATH PYTHONUNBUFFERED=1 OMP_NUM_THREADS=1
USER 10001
WORKDIR /tmp
ENTRYPOINT ["aateam"]

FROM builder AS server-files
RUN $INSTALL --group server
COPY --from=wheel /wheel /wheel
RUN $INSTALL --no-deps /wheel/*.whl

FROM runtime AS server
COPY --from=server-files /opt/aateam /opt/aateam
# The server refuses this address until it is given credentials or AATEAM_SERVE_INSECURE.
ENV AATEAM_SERVE_LISTEN=0.0.0.0:50051 AATEAM_SERVE_METRICS=127.0.0.1:9464
EXPOSE 50051 9464
HEALTHCHECK --interval=2s --timeout=5s --start-period=60s CMD ["python", "-S", "-c", \
    "import http.client as h; c = h.HTTPConnection('127.0.0.1:9464'); c.request('GET', '/ready'); assert c.getresponse().status == 200"]
CMD ["serve"]

FROM builder AS client-libraries
RUN $INSTALL --group hfo-agent

FROM client-libraries AS agent-files
RUN $INSTALL --group agent
COPY --from=wheel /wheel /wheel
RUN $INSTALL --no-deps /wheel/*.whl

FROM runtime AS agent
COPY --from=agent-files /opt/aateam /opt/aateam
ENV NUMBA_CACHE_DIR=/tmp/numba

# Takes a built HFO out of the user's image, if one is named. Nothing here builds HFO.
FROM ${HFO_IMAGE} AS users-hfo
ARG HFO_IN_IMAGE=
USER root
RUN if [ -n "$HFO_IN_IMAGE" ]; then cp -a "$HFO_IN_IMAGE/." /hfo-from-image; else mkdir /hfo-from-image; fi

FROM client-libraries AS hfo-agent-files
COPY --from=wheel /wheel /wheel
RUN $INSTALL --no-deps /wheel/*.whl

FROM runtime AS hfo-agent
# What an HFO that was built on Debian 12 links to.
ARG HFO_LIBRARIES="libboost-filesystem1.74.0 libstdc++6 zlib1g"
USER root
RUN apt-get update && apt-get install --yes --no-install-recommends $HFO_LIBRARIES && rm -r /var/lib/apt/lists
COPY --from=hfo-agent-files /opt/aateam /opt/aateam
COPY --from=users-hfo /hfo-from-image /hfo-from-image
USER 10001
