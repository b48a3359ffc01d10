# The production values. Fill in `image.registry`, `existingSecret`, `objectStore.url`,
# `objectStore.region` and `entry.tlsSecret`. To try it without those stores, add values-trial.yaml.

image:
  registry: ""  # Where docker/build pushed barncount and barncount-training.
  tag: ""  # By default the chart's appVersion.
  pullPolicy: IfNotPresent
  pullSecrets: []  # Names. The training Jobs' namespace needs them too.

# Its keys are database-url, redis-url and encryption-key. For e-mail, add mail-url.
# For single sign-on, add oidc-client-secret.
existingSecret: ""

# How many connections PostgreSQL, or PgBouncer, accepts from barncount. The chart fails if its
# pods could open more. By default PostgreSQL accepts 100, and keeps 3 for superusers.
databaseConnections: 97

objectStore:
  url: ""  # s3://BUCKET/PREFIX
  region: ""  # Required, unless there is an endpoint.
  endpoint: ""  # For a store other than AWS.
  # Its keys are access-key-id and secret-access-key. Leave it out for workload identity.
  existingSecret: ""

# A ConfigMap whose ca.crt holds every CA to trust, for the stores, cameras, messages and sign-on.
caBundle: ""

# Those of the services and workers, such as a cloud's role for the bucket.
serviceAccountAnnotations: {}
podLabels: {}
podAnnotations: {}

# More BARNCOUNT_* settings, without the prefix, such as PICTURE_DAYS: "14". Cameras, webhooks,
# mail servers and brokers in private ranges are refused, unless ALLOWED_NETWORKS names their range,
# such as "10.8.0.0/16". Set WEB_URL to the page's public address, for links and single sign-on.
settings: {}

# `connections` is the most that each pod opens to PostgreSQL.
services:
  ingestion: {replicas: 2, cpu: 500m, memory: 1Gi, connections: 4}
  pigs: {replicas: 2, cpu: "2", memory: 2Gi, connections: 2, maxReplicas: 10}
  chickens: {replicas: 2, cpu: "2", memory: 2Gi, connections: 2, maxReplicas: 10}
  aggregation: {replicas: 2, cpu: 250m, memory: 1Gi, connections: 4}
  alerts: {replicas: 1, cpu: 250m, memory: 512Mi, connections: 2}
  training: {replicas: 1, cpu: 100m, memory: 1Gi, connections: 3}
  recounts: {replicas: 1, cpu: 100m, memory: 512Mi, connections: 2}
countingThreads: 8  # In each pig or chicken replica. With a GPU, each has four frames under way.

web: {replicas: 2, cpu: 100m, memory: 1Gi}

workers:
  recounts: {replicas: 1, cpu: 250m, memory: 1Gi, connections: 1}
  training: {replicas: 1, cpu: "2", memory: 6Gi, connections: 1}  # Only with the runner `celery`.

# The services that have a maxReplicas scale on CPU or, with KEDA, on their backlog.
autoscaling:
  enabled: true
  kedaPrometheus: ""  # The address of the Prometheus that KEDA should ask.
  backlogPerReplica: 100

triton:
  image: nvcr.io/nvidia/tritonserver:25.10-py3
  replicas: 2
  gpus: 1
  engine: cuda  # On a GPU. Or tensorrt, or tensorrt-float16.
  arenaMegabytes: 2048  # The most GPU memory that one session of a model may work in.
  cpu: "2"
  memory: 8Gi

# For Triton and training. Where their `gpus` is not 0, they fail rather than use the CPU.
gpu:
  tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
  nodeSelector: {}
  runtimeClassName: ""

training:
  runner: kubernetes  # Or celery.
  # An existing namespace for the Jobs. By default the chart makes one, NAMESPACE-RELEASE-jobs.
  namespace: ""
  gpus: 1
  cpu: "2"
  memory: 8Gi
  jobsAtOnce: 4

entry:
  image: nginxinc/nginx-unprivileged:1.28-alpine
  tlsSecret: ""  # Of the type kubernetes.io/tls.
  replicas: 2
  cpu: 100m
  memory: 256Mi
  serviceType: ClusterIP
  serviceAnnotations: {}

networkPolicies: true

monitoring:
  operator: false  # Adds a PodMonitor and a PrometheusRule.
  labels: {}  # By which Prometheus selects those.
  dashboard: false  # Adds a ConfigMap for Grafana's sidecar.

# Single-node stores, with passwords and a certificate made at the first install.
trial:
  enabled: false
  postgresImage: postgres:18-trixie
  redisImage: redis:8-alpine
  storageImage: chrislusf/seaweedfs:4.18
  storageClassName: ""
  databaseSize: 10Gi
  storageSize: 50Gi
