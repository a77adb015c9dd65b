"""The newest rows, which count without a refit, and their replay at earlier moments.

A replay asks what a user's list would have been just before one of their events. Each such
question stands in for a user, so one batch answers them all. `evaluate` and `auto`'s learner both
use these steps.
"""

from recsql.ids import SQL_TYPES, Kind
from recsql.plans.plan import Nodes, Step, step

N_EVENTS = 1000
"""How many of the newest events a request reads."""
VALUES = {"n_newest_events": N_EVENTS}


def replay_steps(user_kind: Kind) -> Nodes:
    """Binds `questions`, `replayed_history` and `replayed_newest_events`.

    They read `all_events`, which are the user events of all times, and `drawn_events`, which are
    the ones to predict.
    """
    if user_kind == "integer":  # Far from real ids, as in `ids.stranger`.
        user_id = "question_number - 9223372036000000000"
    else:
        user_id = f"cast(md5(cast(question_number as varchar)) as {SQL_TYPES[user_kind]})"
    questions = f"select {user_id} as user_id, numbered_questions.* from numbered_questions"
    return {
        "all_timed_events": step("timed_events", user_events="all_events"),
        "numbered_events": Step(
            "numbered_events", {"timed_events": "all_timed_events"}, costly=True
        ),
        "questions": Step(questions, costly=True),
        "replayed_newest_events": Step("replayed_newest_events", values=VALUES),
    }
