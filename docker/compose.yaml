# One GPU server: `docker compose -f docker/compose.yaml up -d`. docs/deploying.md goes on from there.
name: barncount

x-gpu: &gpu
  resources: {reservations: {devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]}}

services:
  barncount:
    build: {context: .., dockerfile: docker/Dockerfile, target: training}
    command: [up, --data, /data]
    environment:
      BARNCOUNT_HOST: 0.0.0.0
      BARNCOUNT_PLAINTEXT: "true"  # Published on the server's loopback only.
      BARNCOUNT_REDIS_URL: redis://redis
      BARNCOUNT_TRITON_ADDRESS: triton:8001
      BARNCOUNT_TRITON_GPU: "true"
      BARNCOUNT_TRAINING_GPU: "true"
      BARNCOUNT_THREADS: "16"
      BARNCOUNT_DENIED_NETWORKS: 172.30.77.0/24
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8050:8050"]
    volumes: [data:/data]
    networks: [default, private]
    depends_on: [redis, triton]
    deploy: *gpu
    init: true
    restart: unless-stopped
    stop_grace_period: 40s

  redis:
    image: redis:8-alpine
    command: [redis-server, --save, ""]
    networks: [private]
    restart: unless-stopped

  triton:
    image: nvcr.io/nvidia/tritonserver:25.10-py3
    command: [tritonserver, --model-repository=/models, --model-control-mode=explicit, --strict-readiness=false, --allow-http=false]
    user: "1000"
    tmpfs: [/models]
    networks: [private]
    deploy: *gpu
    restart: unless-stopped

networks:
  private: {internal: true, ipam: {config: [{subnet: 172.30.77.0/24}]}}

volumes:
  data:
