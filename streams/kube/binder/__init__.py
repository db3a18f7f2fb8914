"""From Decisions and Evictions on Kafka to the API server, and the answers back."""
