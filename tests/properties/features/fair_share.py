"""Fair share with times so short that a history has several periods and halvings."""

from tests.properties.story import Feature


def fair_share_args(story):
    times = {"halfLife": story.pick("1m", "150s", "10m"), "period": story.pick("1m", "1m", "90s")}
    return {"fairShare": {"resource": story.pick("cpu", "cpu", "cpu", "memory"), **story.some(times, 0.9)}}


FEATURE = Feature(arguments={"ElasticQuota": fair_share_args})
