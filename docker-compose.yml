# docs/deployment.md explains the profiles and the variables.
name: aateam

x-confined: &confined
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-build: &build
  context: .
  args: &build-arguments
    BASE_IMAGE: ${BASE_IMAGE:-python:3.11-slim-bookworm}

x-server: &server
  <<: *confined
  build: {<<: *build, target: server}
  environment:
    # Only this project's network and this machine's loopback reach the server.
    AATEAM_SERVE_INSECURE: "true"
    AATEAM_SERVE_METRICS: 0.0.0.0:9464
    AATEAM_SERVE_WORKERS: ${WORKERS:-1}
  stop_grace_period: 25s

x-agent: &agent
  <<: *confined
  build: {<<: *build, target: agent}
  stop_signal: SIGINT
  depends_on:
    server: {condition: service_healthy}

services:
  server:
    <<: *server
    ports: ["127.0.0.1:${SERVER_PORT:-50051}:50051"]

  agent:
    <<: *agent
    command: play --server server:50051 --sim embedded --episodes ${EPISODES:-100}

  hfo-agent:
    <<: *agent
    profiles: [hfo]
    build:
      context: .
      target: hfo-agent
      args:
        <<: *build-arguments
        HFO_IMAGE: ${HFO_IMAGE:-${BASE_IMAGE:-python:3.11-slim-bookworm}}
        HFO_IN_IMAGE: ${HFO_IMAGE:+${HFO_IN_IMAGE:-/opt/HFO}}
        HFO_LIBRARIES:
    environment:
      HFO_HOME: /hfo${HFO_IMAGE:+-from-image}
    volumes:
      # Compose reads this under every profile, so it needs a default. The agent says so if that is no HFO.
      - {type: bind, source: "${HFO_HOME:-./deploy}", target: /hfo, read_only: true}
    command: play --server server:50051 --sim hfo --teammate ${TEAMMATE:-agent2d} --episodes ${EPISODES:-100}

  loadtest:
    <<: *agent
    profiles: [loadtest]
    command: loadtest --server server:50051 --bundle hfo --agents ${AGENTS:-100} --seconds ${LOAD_SECONDS:-30}

  replica-1: {<<: *server, profiles: [failover]}
  replica-2: {<<: *server, profiles: [failover]}

  proxy:
    <<: *confined
    profiles: [failover]
    image: ${HAPROXY_IMAGE:-haproxy:2.8-alpine}
    environment:
      PROXY_LISTEN: 0.0.0.0:50050
    volumes: ["./deploy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    ports: ["127.0.0.1:${PROXY_PORT:-50050}:50050"]
    depends_on:
      replica-1: {condition: service_healthy}
      replica-2: {condition: service_healthy}

  failover-agent:
    <<: *agent
    profiles: [failover]
    command: play --server proxy:50050 --sim embedded --realtime --lanes 20 --episodes ${EPISODES:-100}
    depends_on: [proxy]

  prometheus:
    profiles: [monitoring]
    image: ${PROMETHEUS_IMAGE:-prom/prometheus:v2.53.0}
    volumes: ["./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro"]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    profiles: [monitoring]
    image: ${GRAFANA_IMAGE:-grafana/grafana:11.1.0}
    environment:
      # Visitors may look, and there is no administrator whose password could be guessed.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboard.json
    volumes:
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/aateam.yml:ro
      - ./deploy/grafana/dashboard.json:/etc/grafana/dashboard.json:ro
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]
