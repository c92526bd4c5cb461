# Replicas of the proxy on Redis and Postgres, behind Caddy. docs/self-hosting.md has the steps.
name: polycode

services:
  proxy:
    build: { context: .., dockerfile: infra/Dockerfile }
    deploy: { replicas: 2 }
    env_file: .env
    environment:
      POLYCODE_JWT_SECRET: ${POLYCODE_JWT_SECRET:?set it in infra/.env}
      REDIS_URL: redis://redis:6379
      DATABASE_URL: postgres://polycode:${POSTGRES_PASSWORD:?set it in infra/.env}@postgres/polycode
      POLYCODE_TRUSTED_PROXIES: 172.30.0.0/24
    depends_on:
      redis: { condition: service_healthy }
      postgres: { condition: service_healthy }
    # Longer than POLYCODE_DRAIN_TIMEOUT, so that open streams can finish.
    stop_grace_period: 70s
    restart: unless-stopped

  caddy:
    image: caddy:2
    ports: ["80:80", "443:443"]
    configs: [{ source: caddyfile, target: /etc/caddy/Caddyfile }]
    volumes: ["caddy:/data"]
    restart: unless-stopped

  redis:
    image: redis:7
    # A turn that is forgotten or evicted is a turn given away.
    command: redis-server --appendonly yes --maxmemory-policy noeviction
    healthcheck: { test: "redis-cli ping | grep PONG", interval: 2s, retries: 30 }
    volumes: ["redis:/data"]
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: polycode
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    healthcheck: { test: "pg_isready -h 127.0.0.1 -U polycode", interval: 2s, retries: 30 }
    volumes: ["postgres:/var/lib/postgresql/data"]
    restart: unless-stopped

configs:
  caddyfile:
    content: |
      ${DOMAIN:?set it in infra/.env} {
        reverse_proxy {
          dynamic a proxy 8787 {
            refresh 5s
          }
          lb_try_duration 5s
        }
      }

networks:
  default:
    ipam: { config: [{ subnet: 172.30.0.0/24 }] }

volumes: { caddy: {}, redis: {}, postgres: {} }
