# Start it with `make up`, which first writes the passwords and the key to .env.

x-connections: &connections
  OUTPACE_DATABASE_URL: postgresql://outpace:${POSTGRES_PASSWORD:?Run make up}@postgres:5432/outpace
  OUTPACE_BROKER_URL: redis://:${REDIS_PASSWORD:?Run make up}@redis:6379/0

x-outpace: &outpace
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *outpace
  command: [outpace, worker]
  healthcheck:
    test: [CMD, outpace, worker, --check]
    interval: 30s
    timeout: 20s
    start_period: 120s

services:
  api:
    <<: *outpace
    command: [outpace, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *connections
      OUTPACE_FIRST_KEY: ${OUTPACE_API_KEY:?Run make up}
    ports: ["${API_ADDRESS:-127.0.0.1:8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/ready')"]
      interval: 10s
      timeout: 5s
      start_period: 60s

  worker:
    <<: *worker
    environment:
      <<: *connections
      OUTPACE_THREADS: ${WORKER_THREADS:-}
    deploy:
      replicas: ${WORKERS:-1}

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      context: .
      args: {VARIANT: cuda}
    environment:
      <<: *connections
      OUTPACE_QUEUES: gpu
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  postgres:
    image: postgres:15
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: outpace
      POSTGRES_DB: outpace
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Run make up}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, outpace]
      interval: 5s
      start_period: 60s

  # It carries only wake-ups, which the API sends again, so it keeps nothing on disk.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --bind, 0.0.0.0, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?Run make up}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Run make up}
    healthcheck:
      test: [CMD, redis-cli, -e, -p, "6379", ping]
      interval: 5s

volumes:
  database:
