# A daemon, a broker and two workers on one host. docs/install.md says how to start them.
name: opflake

x-opflake: &opflake
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  read_only: true
  tmpfs: ["/tmp:exec"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on: [nats]

services:
  # Only the other services can reach it. Give it credentials and TLS before you publish its port.
  nats:
    image: nats:2.10
    command: [--jetstream]
    restart: unless-stopped

  daemon:
    <<: *opflake
    command: [serve, --nats, "nats://nats:4222", --workers, "0"]
    ports: ["127.0.0.1:8470:8470"]
    volumes: ["data:/var/lib/opflake"]

  worker:
    <<: *opflake
    command: [worker, --nats, "nats://nats:4222"]
    environment:
      OPFLAKE_URL: http://daemon:8470
      OPFLAKE_TOKEN: ${OPFLAKE_WORKER_TOKEN:-}
    deploy:
      replicas: 2

volumes:
  data:
