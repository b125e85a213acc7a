"""What an article says: entities, roles, sentences and topics."""
