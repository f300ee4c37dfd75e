# One release is one site, in a namespace of its own. docs/kubernetes.md has examples.

# The site's name in every table, topic and path. Left empty, it is the namespace's, with _ for -.
site: ""

image:
  repository: facestream
  # Of the pool's and the training's images too. Left empty, it is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The settings file, as YAML: timezone, cameras, rules, web.sso, cluster and the rest. A password here is refused.
settings: {}

# Secrets whose keys are settings, such as cameras.gate-a.password. Each is {name: NAME}, with items to rename keys.
secrets: []

models:
  # A PersistentVolumeClaim with the model files. Without one, pods download them from Hugging Face.
  claim: ""

# The product's own quotas: cameras, storage (such as 500GB), listings and jobs. They are set at each start of the
# console. One that is left out stays as it is, and "none" lifts one.
quotas: {}

# The console's volume. It holds the store, unless a cluster does, and outlasts the release.
storage:
  size: 100Gi
  className: ""

# On SQLite, this pod also counts and runs the jobs.
console:
  # With neither of these two, it listens on loopback, where only `kubectl port-forward` reaches it.
  # A Secret with tls.crt and tls.key.
  tlsSecret: ""
  # Says that something else encrypts the way to the pod.
  plain: false
  # The addresses or networks of the proxies whose X-Forwarded headers are believed.
  trustedProxies: []
  resources:
    requests: {cpu: 2, memory: 3Gi}
    limits: {cpu: 4, memory: 6Gi}
  nodeSelector: {}
  tolerations: []

count:
  # Whether to follow settings.cameras, or to watch recordingsClaim.
  enabled: true
  # A PersistentVolumeClaim whose files are counted as they arrive, in place of live cameras. For SQLite only.
  recordingsClaim: ""
  # How long a stopping count has to store what is in hand.
  gracePeriodSeconds: 120

# On a cluster, this pod sends the cameras' frames to Kafka.
feed:
  resources:
    requests: {cpu: 1, memory: 512Mi}
    limits: {cpu: 2, memory: 2Gi}
  nodeSelector: {}
  tolerations: []

ingress:
  # The console's public name. Without it there is no Ingress.
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

# Pods that run the jobs in the console's place. They need a cluster.
workers:
  enabled: false
  # The Secret and key with the Postgres address of the queue.
  database: {name: "", key: uri}
  # The jobs' folder, which all workers and the console share. Its class must give ReadWriteMany, and carry locks.
  storage:
    size: 100Gi
    className: ""
  jobsAtOnce: 1
  replicas: 1
  # Above replicas, it has them scaled on the backlog. That needs Prometheus, and deploy/monitoring/adapter.yaml.
  maxReplicas: 0
  resources:
    requests: {cpu: 1, memory: 1Gi}
    limits: {cpu: 2, memory: 4Gi}
  nodeSelector: {}
  tolerations: []

# Inference servers.
pool:
  enabled: false
  # An image that was built with POOL=gpu, or with POOL=cpu where gpus is 0.
  repository: facestream-pool
  # Left empty, it is settings.pack, or else sface. During a repack, name both.
  packs: []
  # One of these two is needed. A Secret with tls.crt, tls.key and ca.crt, which servers and clients both use.
  tlsSecret: ""
  # Says that something else encrypts the way to the pods.
  plain: false
  # For each pod.
  gpus: 1
  replicas: 1
  # Above replicas, it has them scaled to keep so many calls waiting at each.
  maxReplicas: 0
  callsWaiting: 4
  resources:
    requests: {cpu: 2, memory: 4Gi}
    limits: {cpu: 4, memory: 8Gi}
  nodeSelector: {}
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}

# One run of `facestream train`. Turn it off again when it has ended.
training:
  enabled: false
  # An image that was built with the extra `train`.
  repository: facestream-train
  # A PersistentVolumeClaim, and two folders in it. Pods on several nodes need ReadWriteMany.
  claim: ""
  photos: photos
  out: pack
  steps: 300
  # More options, such as ["--batch", "64"].
  options: []
  pods: 2
  # For each pod.
  gpus: 0
  # How often all the pods may start again from the checkpoint, and how long it may all take.
  restarts: 3
  deadlineHours: 24
  resources:
    requests: {cpu: 2, memory: 3Gi}
    limits: {cpu: 4, memory: 6Gi}
  nodeSelector: {}
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}

# Of a store on SQLite. A cluster is backed up with HBase's and HDFS's own snapshots.
backup:
  enabled: true
  # In settings.timezone.
  schedule: "30 3 * * *"
  # The copies hold faces, and no erasure reaches them. Each good backup deletes all but so many.
  keep: 2
  deadlineHours: 6
  # It needs room for one copy more than it keeps, and outlasts the release.
  storage:
    size: 300Gi
    className: ""
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {cpu: 1, memory: 3Gi}

# The most that the namespace may take: cpu, memory and gpus. One that is left out is what the release needs with
# every scaler at its most and its Jobs running. Less than that is refused.
resourceQuota: {}

# All traffic is refused but that between the site's own pods, and what is listed here.
networkPolicy:
  # Peers that may reach the console, such as the ingress controller.
  consoleFrom: []
  # Peers that may reach the pool, such as Storm's supervisors.
  poolFrom: []
  # Peers that may reach the metrics: Prometheus. The console's share its port, and need a token.
  metricsFrom: []
  # Egress rules for the console, the feed and the workers: cameras, servers, the sign-in provider and webhooks.
  egress: []
  dns:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: kube-system}
      podSelector:
        matchLabels: {k8s-app: kube-dns}

# A PodMonitor, for the Prometheus Operator.
monitoring:
  enabled: false
  # The Secret and key with a viewer's API token.
  token: {name: facestream-metrics, key: token}
  # Those by which your Prometheus chooses its monitors.
  labels: {}
  # How to check the certificate of console.tlsSecret: a private authority's ca, and a serverName if not ingress.host.
  tlsConfig: {}

# For every pod: cameras' certificates, a trained pack, a watched folder.
extraVolumes: []
extraVolumeMounts: []
