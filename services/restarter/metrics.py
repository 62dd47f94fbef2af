from prometheus_client import Counter

UPDATES = Counter("gateway_updates", "Updates by outcome, over the life of the installation.", ["outcome"])
