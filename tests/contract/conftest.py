from tests.support import IN_PROCESS

NOT_ON_SPARK = {"vector_knn", *IN_PROCESS}


def pytest_collection_modifyitems(items):
    """Spark refuses some models, so there is no fitted `model` of them to ask."""

    def is_refused(item):
        given = item.callspec.params if "model" in item.fixturenames else {}
        return given.get("database") == "spark" and given.get("name") in NOT_ON_SPARK

    ours = [item for item in items if item.module.__name__.endswith("contract.test_models")]
    for item in filter(is_refused, ours):
        items.remove(item)
