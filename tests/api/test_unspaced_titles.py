"""Titles in scripts without spaces are compared by default."""

import pandas as pd
import pytest

TITLES = {
    "chinese": ["黑色运动鞋", "陶瓷咖啡杯", "白色运动鞋"],
    "japanese": ["あたたかいウールのセーター", "木製まな板", "あおいセーター"],
    "thai": ["รองเท้าวิ่งสีดำ", "แก้วกาแฟ", "รองเท้าแตะ"],
    "a latin word inside": ["新款iphone手机壳", "陶瓷咖啡杯", "iphone充电器"],
}


def items(titles):
    return pd.DataFrame({"item_id": range(len(titles)), "title": titles})


@pytest.mark.parametrize("titles", TITLES.values(), ids=TITLES)
@pytest.mark.parametrize("name", ["auto", "text_knn"])
def test_shared_letters_make_items_alike(store, name, titles):
    store.load(pd.DataFrame({"user": [1], "item": [1]}), implicit=True)
    store.load_items(items(titles))
    found = store.sql(f"select * from {name}_similar(0)")
    assert found.query("similarity > 0.01")["item_id"].tolist() == [2]


def test_an_item_that_comes_after_the_fit_is_compared_too(db):
    db.load(pd.DataFrame({"user": [1], "item": [1]}), implicit=True)
    db.load_items(items(TITLES["chinese"][:2]))
    db.model("auto").fit()
    db.sql("insert into items values (2, '白色运动鞋')")
    assert db.similar(2).query("similarity > 0.01")["item_id"].tolist() == [0]
