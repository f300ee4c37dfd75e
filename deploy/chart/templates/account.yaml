# It has no role, and no pod is given its token: facestream never calls Kubernetes.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "facestream.metadata" (list . "facestream") | nindent 2 }}
automountServiceAccountToken: false
