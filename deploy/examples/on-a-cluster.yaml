# A hall that feeds a topology, with single sign-on, scaled workers, a pool on GPUs and a training.
settings:
  timezone: Asia/Shanghai
  cameras:
    - {name: gate-a, direction: in, address: "rtsp://198.51.100.10:554/stream", username: viewer}
  web:
    sso:
      issuer: https://login.example/realms/agency
      client_id: hall-b
      console_url: https://hall-b.example
      roles:
        officer: [hall-b-officers]
        admin: [hall-b-admins]
  cluster:
    kafka:
      servers: [kafka.example:9093]
      options: {security_protocol: SASL_SSL, sasl_mechanism: PLAIN, sasl_plain_username: hall_b}
    hbase: {host: hbase.example, port: 9090}
    hdfs: {url: "http://namenode.example:9870"}
    storm: {nimbus: nimbus.example:6627}

# With the keys cameras.gate-a.password, web.sso.client_secret, cluster.kafka.options.sasl_plain_password
# and cluster.redis.url.
secrets:
  - name: passwords

models: {claim: models}
quotas: {cameras: 40, storage: 2TB, listings: 5000, jobs: 4}
storage: {size: 5Gi}

console:
  tlsSecret: console-tls
  trustedProxies: [10.244.0.0/16]

ingress:
  host: hall-b.example
  tlsSecret: console-tls

workers:
  enabled: true
  database: {name: postgres, key: uri}
  storage: {size: 500Gi, className: nfs}
  maxReplicas: 4

pool:
  enabled: true
  tlsSecret: pool-tls
  replicas: 2
  maxReplicas: 3
  nodeSelector: {nvidia.com/gpu.present: "true"}

training:
  enabled: true
  claim: training
  pods: 2
  gpus: 1

networkPolicy:
  consoleFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: ingress}
  metricsFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  egress:
    # The cameras.
    - to: [{ipBlock: {cidr: 198.51.100.0/24}}]
      ports: [{port: 554}]
    # The cluster's servers, Postgres and the sign-in provider.
    - to: [{ipBlock: {cidr: 203.0.113.0/24}}]
