"""Tells the errors that another try cannot cure from those that may pass."""

from aiokafka import errors

from streams.kafka.connection import KafkaProblem

# A client's own `retriable` will not do: being fenced is not retriable, yet opening the partition again cures it.
_REMEDIES: dict[type[BaseException], str] = {
    errors.TopicAuthorizationFailedError: "allow this client to use the topics under its prefix",
    errors.GroupAuthorizationFailedError: "allow this client to use the groups under its prefix",
    errors.TransactionalIdAuthorizationFailed: "allow this client to use the transactional ids under its prefix",
    errors.ClusterAuthorizationFailedError: "allow this client idempotent writes",
    errors.MessageSizeTooLargeError: "raise the topic's max.message.bytes",
    errors.RecordListTooLargeError: "raise the topic's segment.bytes",
    errors.InvalidSessionTimeoutError: "give a --session-timeout within the brokers' limits",
    errors.InvalidTransactionTimeout: "raise the brokers' transaction.max.timeout.ms to 30000 or more",
    errors.UnsupportedVersionError: "the brokers are too old",
}


def lasting_refusal(fault: BaseException, action: str) -> KafkaProblem | None:
    """None if another try may succeed. `action` completes "Kafka refuses to"."""
    cause: BaseException | None = fault
    while cause is not None:  # Faust and aiokafka both wrap what the broker answered
        if remedy := _REMEDIES.get(type(cause)):
            return KafkaProblem(f"Kafka refuses to {action} ({str(cause).rstrip('.')}); {remedy}")
        cause = cause.__cause__
    return None
