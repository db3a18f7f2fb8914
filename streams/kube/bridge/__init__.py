"""From an API server to Kafka."""
