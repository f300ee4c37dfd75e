apiVersion: v2
name: facestream
description: One site of facestream, which counts how often each person passed its cameras
type: application
version: 0.1.0
appVersion: 0.1.0.dev0
kubeVersion: ">=1.31.0-0"
