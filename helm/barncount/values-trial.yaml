# One node without a GPU. Nothing here is redundant or backed up.
trial: {enabled: true}
databaseConnections: 300
services:
  ingestion: {replicas: 1, cpu: 100m}
  pigs: {replicas: 1, cpu: 200m, memory: 1Gi}
  chickens: {replicas: 1, cpu: 200m, memory: 1Gi}
  aggregation: {replicas: 1, cpu: 100m, memory: 512Mi}
  alerts: {cpu: 100m}
  training: {memory: 512Mi}
web: {replicas: 1, memory: 512Mi}
countingThreads: 2
workers:
  recounts: {cpu: 100m, memory: 512Mi}
  training: {cpu: 200m, memory: 4Gi}
autoscaling: {enabled: false}
triton: {replicas: 1, gpus: 0, cpu: 500m, memory: 2Gi}
training: {runner: celery, gpus: 0}
entry: {replicas: 1}
