"""The desk's access to Kafka and Redis."""
