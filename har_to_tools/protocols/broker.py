"""Channels on a message broker, such as Kafka or MQTT. An AsyncAPI spec lists them."""

from har_to_tools.protocols.base import Call, Protocol


class Broker(Protocol[Call]):
    """Its channels are listed in the catalog, but cannot be called."""

    name = "broker"
    has_origin = False

    def why_not_callable(self) -> str:
        return "is a channel on a message broker, which is only catalogued"
