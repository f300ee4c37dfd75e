# A hall that counts its cameras into SQLite, behind an ingress controller, with a nightly backup.
settings:
  timezone: Asia/Shanghai
  cameras:
    - {name: gate-a, direction: in, address: "rtsp://192.0.2.10:554/stream", username: viewer}
    - {name: gate-b, direction: out, address: "rtsp://192.0.2.11:554/stream", username: viewer}

# With the keys cameras.gate-a.password and cameras.gate-b.password.
secrets:
  - name: passwords

quotas: {cameras: 8, storage: 80GB, listings: 1000, jobs: 1}

console:
  tlsSecret: console-tls
  trustedProxies: [10.244.0.0/16]

ingress:
  host: hall-a.example
  tlsSecret: console-tls

networkPolicy:
  consoleFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: ingress}
  egress:
    - to: [{ipBlock: {cidr: 192.0.2.0/24}}]
      ports: [{port: 554}]
