apiVersion: v2
name: moorline
description: A batch and load-aware Kubernetes scheduler, built as a Kafka stream processor
type: application
version: 0.2.0
appVersion: "0.2.0"
