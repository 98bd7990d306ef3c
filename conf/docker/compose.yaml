# A whole deployment to try on one machine:  docker compose -f conf/docker/compose.yaml up
# The board is at https://localhost:8443 (a self-signed certificate), Grafana at
# http://localhost:3000 and Prometheus at http://localhost:9090.
name: tickfan

x-tickfan: &tickfan
  build:
    context: ../..
    dockerfile: conf/docker/Dockerfile
  restart: unless-stopped

x-replica: &replica
  <<: *tickfan
  command: [serve, -c, /etc/tickfan/tickfan.ini]
  read_only: true
  cap_drop: [ALL]
  stop_grace_period: 30s
  ulimits:
    nofile: 65536
  volumes:
    - ./tickfan.ini:/etc/tickfan/tickfan.ini:ro
    - sockets:/run/tickfan

services:
  # The image's defaults advertise localhost, which other containers cannot use.
  kafka:
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_LOG_RETENTION_HOURS: 1

  redis:
    image: redis:7

  feed-kafka:
    <<: *tickfan
    command: [publish, --kafka, kafka:9092, --topic, ticks, --rate, "1000"]
    depends_on: [kafka]

  feed-redis:
    <<: *tickfan
    command: [publish, --redis, redis://redis:6379, --channel, ticks, --rate, "500"]
    depends_on: [redis]

  tickfan-1:
    <<: *replica
    environment:
      TICKFAN_LISTEN: unix:/run/tickfan/1.sock

  tickfan-2:
    <<: *replica
    environment:
      TICKFAN_LISTEN: unix:/run/tickfan/2.sock

  nginx:
    image: nginx:1.28
    command:
      - sh
      - -ec
      - |
        openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost \
          -out /etc/ssl/certs/tickfan.pem -keyout /etc/ssl/private/tickfan.key
        exec nginx -g 'daemon off;'
    ports: ["127.0.0.1:8443:443"]
    volumes:
      - ../nginx/tickfan.conf:/etc/nginx/conf.d/default.conf:ro
      - sockets:/run/tickfan
    depends_on: [tickfan-1, tickfan-2]

  prometheus:
    image: prom/prometheus:v2.53.0
    command: [--config.file=/conf/docker/prometheus.yml, --storage.tsdb.path=/prometheus]
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ..:/conf:ro

  grafana:
    image: grafana/grafana:11.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/tickfan.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana-datasource.yml:/etc/grafana/provisioning/datasources/tickfan.yml:ro
      - ./grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/tickfan.yml:ro
      - ../grafana:/etc/grafana/dashboards:ro

volumes:
  sockets:
