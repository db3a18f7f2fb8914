"""Workers on real Kafka are killed, frozen and cut off under a steady feed, and an auditor reads what they left."""
