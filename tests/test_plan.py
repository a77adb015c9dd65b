"""A plan binds names to relations, and renders any of them as one SELECT that gives those rows."""

import duckdb
import pytest

from recsql.plans.dialects import DUCKDB, POSTGRES, Raw
from recsql.plans.plan import Computed, Plan, Source, Step, inline, step, swapped

RATINGS = Source(
    "(from (values (1, 10, 4), (1, 20, 2), (2, 10, 5), (2, 20, 1), (3, 10, 3)) "
    "as given (user_id, item_id, rating))"
)
PLAN = Plan(DUCKDB, {"ratings": RATINGS})
ABOVE = "select * from ratings where rating > :lowest"
HIGHEST = "select max(rating) as rating from ratings"
WITHOUT_USER_2 = "select * from unfiltered where user_id <> 2"


def rows(plan, name, columns="*"):
    with duckdb.connect() as connection:
        return sorted(connection.execute(plan.render(name, columns)).fetchall())


def means(plan, name="item_means"):
    return dict(rows(plan, name, "item_id, mean_rating"))


def test_an_unbound_name_is_the_file_of_that_name():
    assert means(PLAN) == {10: 4, 20: 1.5}


def test_a_dotted_name_is_a_cte_of_that_file():
    found = rows(PLAN, "item_deviations.shared_ratings", "item_id, difference, support")
    assert found == [(10, 6, 2), (20, -6, 2)]


def test_a_cte_can_be_replaced_for_its_file():
    sums = step("select 1 as item_id, 2 as other_item_id, 9 as difference, 3 as support")
    plan = PLAN.bind({"item_deviations.shared_ratings": sums})
    assert rows(plan, "item_deviations") == [(1, 2, 3, 3)]


def test_binding_and_setting_leave_the_first_plan_as_it_was():
    first = PLAN.bind(high=step(ABOVE)).set(lowest=3)
    assert len(rows(first, "high")) == 2
    assert len(rows(first.set(lowest=0), "high")) == 5
    assert len(rows(first.bind(high="ratings"), "high")) == 5
    assert len(rows(first, "high")) == 2


def test_a_step_renames_only_its_own_inputs():
    plan = PLAN.bind(high=step(ABOVE), high_means=step("item_means", ratings="high")).set(lowest=3)
    assert means(plan, "high_means") == {10: 4.5}
    assert means(plan) == {10: 4, 20: 1.5}


def test_one_side_of_a_self_join_is_renamed_by_its_alias():
    plan = PLAN.bind(
        first_item=step("select * from ratings where item_id = 10"),
        deviations=step("item_deviations", one="first_item"),
    )
    assert rows(plan, "deviations") == [(10, 20, 3, 2)]


def test_a_steps_own_setting_wins_over_the_plans():
    plan = PLAN.bind(high=Step(ABOVE, values={"lowest": 4})).set(lowest=0)
    assert rows(plan, "high") == [(2, 10, 5)]


@pytest.mark.parametrize("text", ["it's", "'; drop table ratings; --", ":lowest", "a\n  b"])
@pytest.mark.parametrize("readable", [False, True])
def test_a_setting_stays_text(text, readable):
    plan = Plan(DUCKDB, {"said": step("select :text as said")}, {"text": text}, readable=readable)
    assert rows(plan, "said") == [(text,)]


def test_a_raw_setting_is_sql():
    assert rows(PLAN.bind(x=step("select :x as x")).set(x=Raw("1 + 2")), "x") == [(3,)]


def test_a_swapped_step_exchanges_users_and_items():
    plan = PLAN.bind(means=swapped("item_means"))
    assert rows(plan, "means", "user_id, mean_rating") == [(1, 3), (2, 3), (3, 3)]


def test_bind_replaces_an_alias_and_instead_replaces_what_it_stands_for():
    plan = PLAN.bind(alias="item_means")
    other = step("select 7 as item_id, 1 as mean_rating")
    assert means(plan.bind(alias=other)) == {10: 4, 20: 1.5}
    assert means(plan.instead({"alias": other})) == {7: 1}


def test_the_ctes_of_a_replaced_step_stay_readable():
    plan = PLAN.instead({"item_deviations": Source("(select 1 as stored)")})
    assert rows(plan, "item_deviations") == [(1,)]
    assert len(rows(plan, "item_deviations.shared_ratings")) == 2


def test_through_filters_a_relation_for_all_its_readers():
    plan = PLAN.through("ratings", WITHOUT_USER_2)
    assert means(plan) == {10: 3.5, 20: 2}
    again = plan.through("ratings", "select * from unfiltered where user_id <> 1")
    assert means(again) == {10: 3}


def test_rewired_filters_one_input_of_one_step():
    plan = PLAN.rewired("item_means", "ratings", WITHOUT_USER_2)
    assert means(plan) == {10: 3.5, 20: 2}
    assert len(rows(plan, "user_means")) == 3


def test_a_nested_plan_keeps_its_own_bindings_and_settings():
    inner = PLAN.bind(high=step(ABOVE)).set(lowest=4)
    outer = PLAN.through("ratings", WITHOUT_USER_2).bind(high=step(ABOVE)).set(lowest=3)
    plan = outer.nest("inner", inner, "high")
    assert (rows(plan, "inner/high"), rows(plan, "high")) == ([(2, 10, 5)], [(1, 10, 4)])


def test_a_nested_plan_reads_the_shared_names_from_the_outer_one():
    outer = PLAN.through("ratings", WITHOUT_USER_2)
    plan = outer.nest("inner", PLAN, "item_means", shared=["ratings"])
    assert means(plan, "inner/item_means") == {10: 3.5, 20: 2}


def test_steps_with_the_same_sql_are_computed_once():
    draw = step("select max(random()) as x")
    both = step("select a.x = b.x as same from a cross join b")
    assert rows(PLAN.bind(a=draw, b=draw, both=both), "both") == [(True,)]


def test_a_step_never_hides_a_table_of_the_same_name():
    nodes = {"ratings": Source("ratings"), "x/ratings": step("select 2 as n")}
    nodes["total"] = step("select a.n + b.n as n from a cross join b", a="x/ratings", b="ratings")
    with duckdb.connect() as connection:
        connection.execute("create table ratings as select 40 as n")
        query = Plan(DUCKDB, nodes, readable=True).render("total")
        assert connection.execute(query).fetchall() == [(42,)]


def test_only_an_inline_step_is_planned_anew_for_each_reader():
    twice = step("select a.rating from best as a cross join best as b")
    assert "not materialized" in PLAN.bind(best=inline(HIGHEST), twice=twice).render("twice")
    assert "not materialized" not in PLAN.bind(best=step(HIGHEST), twice=twice).render("twice")


def test_only_text_ids_are_ordered_by_their_bytes():
    nodes = {"ratings": RATINGS, "ids": step("select 1 from ratings order by bytewise(item_id)")}
    assert 'collate "C"' in Plan(POSTGRES, nodes).render("ids")
    assert "collate" not in Plan(POSTGRES, nodes, not_text=frozenset({"item_id"})).render("ids")


def test_closure_lists_inputs_first_and_stops_where_told():
    plan = PLAN.bind(high=step(ABOVE), best=step(HIGHEST, ratings="high"))
    assert plan.closure("best") == ["ratings", "high", "best"]
    assert plan.closure("best", stop=["high"]) == ["high", "best"]


def test_a_plan_needs_python_until_its_computed_step_is_stored():
    plan = PLAN.bind(learned=Computed(print, {}), best=step(HIGHEST, ratings="learned"))
    assert plan.needs_python("best")
    assert not plan.needs_python("item_means")
    assert not plan.instead({"learned": RATINGS}).needs_python("best")


def test_a_digest_follows_formulas_and_settings_down_to_where_it_stops():
    plan = PLAN.bind(high=step(ABOVE)).set(lowest=3)

    def digest(plan):
        return plan.digest("high", stop=["ratings"])

    assert digest(plan.set(unread=1)) == digest(plan)
    assert digest(plan.bind(ratings=step("select 1 as rating"))) == digest(plan)
    assert digest(plan.set(lowest=4)) != digest(plan)
    assert digest(plan.bind(high=step(ABOVE.replace(">", ">=")))) != digest(plan)


@pytest.mark.parametrize("nested", [False, True])
def test_a_comment_may_end_a_step(nested):
    inner = step("select rating from ratings limit 2 -- any two")
    plan = Plan(DUCKDB, {"ratings": RATINGS, "few": inner}, nested=nested)
    assert rows(plan, "few", "count(*)") == [(2,)]
