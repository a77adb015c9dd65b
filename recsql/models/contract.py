"""What every model must bind, and a check that says which part is missing.

A recipe's `steps` bind these names. Each reads the users in `request` through their `history`.

- `scores` has a row for each user and item that the model scores.
- `terms` are the parts of a score. Each moves it by `factor` * `weight` * `value`.
- `neighbours` is optional, and gives the model similar items.
- `base_scores` is optional. It is for a model that also scores the items that none of a user's
  own lead to, so that no list has to visit all of them. Such an item scores the user's
  `user_base` plus its own `base_score`. The model then also binds `scored_users`, and `totals`,
  which is what the user's items add. Its `scores` read those as `padded_totals`, and repeat the
  total as their `correction`.
- Such a model may also bind three more names. `asked_purposes` (purpose) lists the purposes that
  its users can have, if they differ. `late_items` (item_id) are items that can have a total and
  have no base score. `model_scores` stands for `scores` in lists, where a row without a
  `raw_score` only fills the list, in the order of its `correction`.
"""

from recsql.errors import RecsqlError
from recsql.models.declaration import Algorithm, Recipe
from recsql.plans import templates
from recsql.plans.plan import Plan, Step
from recsql.plans.syntax import Setting

COLUMNS = {
    "scores": ("user_id", "item_id", "raw_score", "support", "factor"),
    "terms": ("user_id", "item_id", "other_id", "weight", "value"),
    "neighbours": ("item_id", "other_item_id", "weight", "support"),
    "base_scores": ("purpose", "item_id", "base_score", "support"),
    "scored_users": ("user_id", "purpose", "user_base"),
    "totals": ("user_id", "item_id", "raw_score", "support", "factor"),
}
#: The names that a question binds, which a model may read.
ASKED = ("request", "history", "asked", "candidates", "padding_pairs")


def check(algorithm: Algorithm, recipe: Recipe, plan: Plan) -> None:
    """Raise an error that names the model and what it lacks."""
    required = ["scores", "terms"]
    if recipe.has_base_scores:
        required += ["scored_users", "totals"]
    for name in required:
        if name not in recipe.steps:
            _fail(algorithm, f"does not bind {name} ({', '.join(COLUMNS[name])})")
    shortcuts = recipe.shortcuts
    narrows = shortcuts.scored_alias or shortcuts.own_alias or shortcuts.similar_alias
    if narrows and "pair_sums" not in recipe.steps:
        _fail(algorithm, "names an alias to cut down, and does not bind pair_sums")
    checked = set(ASKED)
    for name in (*(name for name in COLUMNS if name in recipe.steps), *recipe.stages):
        _check_step(algorithm, plan, name, "its recipe", checked)


def _check_step(algorithm: Algorithm, plan: Plan, name: str, reader: str, done: set[str]) -> None:
    if name in done:
        return
    done.add(name)
    if isinstance(node := plan.node(name), Step):
        if not (node.is_text or node.file in templates.files()):
            _fail(algorithm, f"does not bind {node.file}, which {reader} reads and sql/ lacks")
        if node.part not in node.parts:
            _fail(algorithm, f"reads {name}, and {node.file}.sql has no CTE {node.part}")
        for piece in node.select().pieces:
            if isinstance(piece, Setting) and not (
                piece.name in node.values or piece.name in plan.values
            ):
                _fail(algorithm, f"has no setting or value {piece.name}, which {name} reads")
    for read in plan.reads(name):
        _check_step(algorithm, plan, read, name, done)


def _fail(algorithm: Algorithm, fault: str) -> None:
    raise RecsqlError(f"The model {algorithm.name} {fault}. See recsql/models/contract.py.")
