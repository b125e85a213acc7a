"""All code that uses Kafka and Redis."""
