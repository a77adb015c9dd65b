"""The definitions in docs/formulas.md as naive loops. It shares no code with recsql."""

import hashlib
import math
from collections import defaultdict
from statistics import fmean

import numpy as np

RANKERS = ("rp3beta", "cooccurrence", "ease")


def grade(value):
    return math.floor(value * 1e9 + 0.5)


def by_bytes(name):
    return name.encode() if isinstance(name, str) else name


def best(values, k=None):
    return dict(sorted(values.items(), key=lambda pair: (-grade(pair[1]), by_bytes(pair[0])))[:k])


def positive(values):
    return {key: value for key, value in values.items() if value is not None and grade(value) > 0}


def transposed(rows):
    columns = defaultdict(dict)
    for row, cells in rows.items():
        for column, value in cells.items():
            columns[column][row] = value
    return dict(columns)


def dot(one, other):
    return sum(value * other[key] for key, value in one.items() if key in other)


class Oracle:
    """Each model method gives (raw score, support) for a known user and item, or None."""

    def __init__(self, frame):
        self.users = defaultdict(dict)
        for user, item, rating in frame[["user_id", "item_id", "rating"]].itertuples(index=False):
            self.users[user][item] = rating
        self.users = dict(self.users)
        self.items = transposed(self.users)
        self.mean = fmean(frame["rating"])
        self.low, self.high = frame["rating"].min(), frame["rating"].max()
        self._weights = {}

    def user_mean(self, user):
        return fmean(self.users[user].values())

    def differences(self, item, other, side=None):
        def on_side(user, rating):
            return side is None or np.sign(grade(rating - self.user_mean(user))) == side

        return [
            own[item] - own[other]
            for user, own in self.users.items()
            if item in own and other in own
            if on_side(user, own[item]) and on_side(user, own[other])
        ]

    def slope_one(self, user, item, variant="weighted"):
        total = weights = support = 0
        for other, rating in self.users[user].items():
            side = np.sign(grade(rating - self.user_mean(user))) if variant == "bipolar" else None
            found = self.differences(item, other, side)
            if other != item and found and side != 0:
                weight = len(found) if variant in ("weighted", "bipolar") else 1
                start = self.user_mean(user) if variant == "simplified" else rating
                total += weight * (start + fmean(found))
                weights, support = weights + weight, support + len(found)
        return (total / weights, support) if support else None

    def item_similarity(self, item, other):
        one, two = (
            {u: r - self.user_mean(u) for u, r in self.items[i].items()} for i in (item, other)
        )
        norms = [math.sqrt(dot(vector, vector)) for vector in (one, two)]
        if one.keys() & two.keys() and min(map(grade, norms)) > 0:
            return dot(one, two) / math.prod(norms)
        return None

    def item_knn(self, user, item, k=40):
        own = self.users[user]
        near = best(positive({j: self.item_similarity(item, j) for j in own if j != item}), k)
        return (dot(near, own) / sum(near.values()), len(near)) if near else None

    def user_similarity(self, user, other, min_support=3):
        shared = sorted(self.users[user].keys() & self.users[other].keys())
        one, two = ([self.users[u][item] for item in shared] for u in (user, other))
        if len(shared) < min_support or len(set(one)) == 1 or len(set(two)) == 1:
            return None
        return np.corrcoef(one, two)[0, 1]

    def user_knn(self, user, item, k=40, min_support=3):
        raters = {v: r - self.user_mean(v) for v, r in self.items[item].items() if v != user}
        near = best(positive({v: self.user_similarity(user, v, min_support) for v in raters}), k)
        if not near:
            return None
        return self.user_mean(user) + dot(near, raters) / sum(near.values()), len(near)

    def baselines(self, user_damping, item_damping=5):
        users = dict.fromkeys(self.users, 0)
        for _ in range(3):
            items = {
                i: sum(r - self.mean - users[u] for u, r in own.items()) / (len(own) + item_damping)
                for i, own in self.items.items()
            }
            users = {
                u: sum(r - self.mean - items[i] for i, r in own.items()) / (len(own) + user_damping)
                for u, own in self.users.items()
            }
        return lambda user, item: self.mean + users[user] + items[item]

    def baseline(self, user, item):
        return self.baselines(5)(user, item), 0

    @staticmethod
    def sampled(rows, max_items):
        def hashed(name):
            return int(hashlib.md5(str(name).encode()).hexdigest()[:7], 16)

        def kept(user, item):
            return hashed(user) * hashed(item) % 16777213 < max_items / len(rows[user]) * 16777213

        return {u: {i: x for i, x in own.items() if kept(u, i)} for u, own in rows.items()}

    def residual_knn(
        self, user, item, *, k, max_items, shrinkage, exponent, damping, gain, min_weight
    ):
        base = self.baselines(5)
        left = {u: {i: r - base(u, i) for i, r in own.items()} for u, own in self.users.items()}
        vectors = transposed(self.sampled(left, max_items))
        typical = fmean(x * x for vector in vectors.values() for x in vector.values())
        weights, one = {}, vectors.get(item, {})
        for other, two in vectors.items():
            if other != item and grade(dot(one, two)) > 0:
                norms = math.prod(math.sqrt(dot(v, v) + shrinkage * typical) for v in (one, two))
                reach = math.prod(math.sqrt(len(v) + shrinkage) for v in (one, two))
                overlap = len(one.keys() & two.keys()) / reach
                weights[other] = (dot(one, two) / norms) ** exponent * overlap
        weights = {j: w for j, w in positive(weights).items() if grade(w) >= grade(min_weight)}
        used = {j: w for j, w in best(weights, k).items() if j in left[user]}
        total = sum(used.values())
        extra = gain * dot(used, left[user]) / (total + math.sqrt(damping * total)) if used else 0
        return base(user, item) + extra, len(used)

    def strength(self, rating):
        bottom = min(self.low, 1 if self.high > 1 else 0)
        short = (self.high - rating) / (self.high - bottom) if rating < self.high else 0
        return max(1 - 2 * short**2, -0.5)

    def strengths(self):
        return {u: {i: self.strength(r) for i, r in own.items()} for u, own in self.users.items()}

    def likes(self):
        return {user: positive(own) for user, own in self.strengths().items() if positive(own)}

    def vote(self, user, weights, own=None):
        own = own or self.strengths()[user]
        used = weights.keys() & own.keys()
        return (dot(weights, own), len(used)) if used else None

    def rp3beta(self, user, item, **settings):
        return self.vote(user, self.walks(item, **settings))

    def walks(self, item, *, alpha, beta, k, k_in, max_items):
        edges = self.sampled(self.likes(), max_items)
        vectors, into = transposed(edges), {}
        for source, raters in vectors.items():
            start = {u: x / sum(edges[u].values()) ** alpha for u, x in raters.items()}
            walks = {
                j: dot(start, v) / sum(v.values()) ** beta
                for j, v in vectors.items()
                if j != source
            }
            kept = best(positive(walks), k)
            if item in kept:
                into[source] = kept[item] / sum(kept.values())
        return best(into, k_in)

    def cooccurrence(self, user, item, *, similarity, min_support, k):
        likes = self.likes()

        def measure(one, two):
            both = len(one.keys() & two.keys())
            return (
                (both >= min_support)
                * both
                / (both + 10)
                * {
                    "cosine": both / math.sqrt(len(one) * len(two)),
                    "jaccard": both / len(one.keys() | two.keys()),
                    "lift": both * len(likes) / (len(one) * len(two)),
                }[similarity]
            )

        into, likers = {}, transposed(likes)
        for source, one in likers.items():
            kept = best(positive({j: measure(one, v) for j, v in likers.items() if j != source}), k)
            into |= {source: kept[item]} if item in kept else {}
        return self.vote(user, into)

    def ease(self, user, item, *, regularization, k):
        """By the regression that EASE solves in closed form."""
        others = [other for other in self.items if other != item]
        rows = np.sqrt([[own.get(i, 0) for i in (item, *others)] for own in self.likes().values()])
        target, inputs = rows[:, 0], rows[:, 1:]
        ridge = inputs.T @ inputs + regularization * np.eye(len(others))
        weights = dict(zip(others, np.linalg.solve(ridge, inputs.T @ target), strict=True))
        kept = best(positive({other: abs(weight) for other, weight in weights.items()}), k)
        return self.vote(user, {other: weights[other] for other in kept})

    def predict(self, model, user, item, **settings):
        """(score, raw score, support, source)."""
        known = user in self.users and item in self.items
        found = getattr(self, model)(user, item, **settings) if known else None
        if model in RANKERS:
            return (found[0], *found, "model") if found else (math.nan, math.nan, 0, "popular")
        if found:
            (raw, support), source = found, "model"
        elif user in self.users:
            raw, support, source = self.user_mean(user), 0, "user_mean"
        elif item in self.items:
            raw, support, source = fmean(self.items[item].values()), 0, "item_mean"
        else:
            raw, support, source = self.mean, 0, "global_mean"
        return min(max(raw, self.low), self.high), raw, support, source

    def rank(self, model, predictions, user, n):
        """(item, source) pairs, from a mapping of (user, item) to what `predict` gave."""
        new = [item for item in self.items if item not in self.users.get(user, ())]
        scores = {i: predictions[user, i][1] for i in new if predictions[user, i][3] == "model"}
        likers = transposed(self.likes())
        popular = {item: len(likers.get(item, ())) for item in new if item not in scores}
        last = [i for i in best(scores) if model in RANKERS and grade(scores[i]) < 0]
        offers = [(i, "model") for i in best(scores) if i not in last]
        offers += [(i, "popular") for i in best(popular)] + [(i, "model") for i in last]
        return offers[:n]
