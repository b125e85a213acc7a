"""Checks a worker's Kafka ACLs at start-up. In a running worker, a missing ACL would look like an outage."""

import uuid
from contextlib import closing

from kafka import errors

from bildtext.errors import BildtextError, UnavailableError
from bildtext.stream import clients
from bildtext.stream.cluster import Cluster


def check_acls(cluster: Cluster) -> None:
    """Raise `BildtextError` naming every topic, group and transactional id ACL that a worker's Kafka user lacks."""
    settings, topics = cluster.settings, cluster.topics
    required: dict[str, tuple[str, ...]] = {topics.newsml: ("WRITE",)}
    required |= dict.fromkeys((*topics.inputs, topics.reviews), ("READ",))
    required |= dict.fromkeys((topics.jobs, topics.state, topics.captions, topics.dead_letters), ("READ", "WRITE"))
    for name in required.keys() - {*topics.inputs, topics.jobs}:  # for the check of their retention
        required[name] += ("DESCRIBE_CONFIGS",)
    error_messages = []
    with clients.open_admin_client(settings) as admin_client:
        for topic in admin_client.describe_topics(list(required)):
            allowed = topic.get("authorized_operations")  # not every broker implementation reports them
            if allowed and (missing := [name for name in required[topic["name"]] if name not in allowed]):
                acls = " and ".join(operation.title().replace("_", "") for operation in missing)
                error_messages.append(topics.format_error(topic["name"], f"needs the ACL {acls} for this Kafka user"))
        try:
            allowed = admin_client.describe_groups([settings.group])[settings.group].get("authorized_operations")
        except errors.GroupAuthorizationFailedError:
            allowed = ["NOTHING"]
        except errors.CoordinatorNotAvailableError:
            allowed = None  # a new cluster has no group coordinator yet
        if allowed and "READ" not in allowed:
            error_messages.append(f"wrong setting group: {settings.group} needs the ACL Read for this Kafka user")
    try:
        with closing(cluster.create_transactional_producer(f"check-{uuid.uuid4().hex[:8]}")) as producer:
            producer.connect()
    except UnavailableError as error:
        if not isinstance(error.__cause__, errors.TransactionalIdAuthorizationFailedError):
            raise
        ids = f"the transactional ids that begin with {settings.group}."
        error_messages.append(f"wrong setting group: {ids} need the ACL Write for this Kafka user")
    if error_messages:
        raise BildtextError("; ".join(error_messages))
