"""The bridge from an API server to Kafka, and the binder back."""
