"""Counts, ages, trends and sequences from docs/formulas.md, as naive loops over timed purchases."""

import hashlib
import math
from collections import Counter, defaultdict
from types import MappingProxyType

from tests.oracle import Oracle, best, positive, transposed


def scaled(values):
    total = sum(map(abs, values.values()))
    return {key: value / total for key, value in values.items()}


class Purchases(Oracle):
    """`frame` has a row per user event: user_id, item_id and rated_at."""

    def __init__(self, frame, half_life=None):
        self.times = defaultdict(lambda: defaultdict(list))
        for user, item, time in frame.drop_duplicates().itertuples(index=False):
            self.times[user][item].append(time)
        self.users = {u: {i: len(t) for i, t in own.items()} for u, own in self.times.items()}
        self.items = transposed(self.users)
        self.half_life, self.newest = half_life, frame["rated_at"].max()

    def left(self, user, item, now):
        """The mean share of its weight that each user event keeps."""
        if self.half_life is None:
            return 1
        days = [(now - time).total_seconds() / 86400 for time in self.times[user][item]]
        return sum(0.5 ** min(age / self.half_life, 10) for age in days) / len(days)

    def own_newest(self, user):
        return max(map(max, self.times[user].values()))

    def aged(self, now):
        return {
            u: {i: (1 + math.log(count)) * self.left(u, i, now(u)) for i, count in own.items()}
            for u, own in self.users.items()
        }

    def strengths(self):
        return self.aged(self.own_newest)

    def likes(self):
        return self.aged(lambda user: self.newest)

    def buy_again(self, user, item):
        count = self.users[user].get(item)
        return count and (count * self.left(user, item, self.own_newest(user)), 1)

    def popular(self, user, item):
        return sum(self.left(u, item, self.newest) for u in self.items[item]), len(self.items[item])

    def signals(self, item):
        """Popularity, and the fast and slow trend."""
        rows = [(i, max(times)) for own in self.times.values() for i, times in own.items()]
        ages = [(i, sum(later > time for _, later in rows) / len(rows)) for i, time in rows]
        count, most = len(self.items[item]), max(map(len, self.items.values()))

        def trend(half_life):
            usual = sum(0.5 ** (age / half_life) for _, age in ages) / len(rows)
            own = sum(0.5 ** (age / half_life) for i, age in ages if i == item)
            return (own / usual + 20) / (count + 20)

        return (count + 5) / (most + 5), trend(0.02), trend(0.15)

    def trending(self, user, item):
        popularity, fast, slow = self.signals(item)
        return popularity * fast * slow**0.3, len(self.items[item])

    def pulls(self, user):
        """Lasting, recent and habit."""
        latest = {item: max(times) for item, times in self.times[user].items()}
        place = {i: len({t for t in latest.values() if t >= time}) for i, time in latest.items()}
        own, counts = self.strengths()[user], self.users[user]
        return (
            scaled({i: s / math.sqrt(place[i]) for i, s in own.items()}),
            scaled({i: s * 0.6 ** place[i] for i, s in own.items()}),
            scaled({i: max(counts[i], s) / place[i] ** 0.25 for i, s in own.items()}),
        )

    def following(self, item, k):
        """The weight to the item from each one that keeps it among its k best."""
        flows, outflows, inflows = defaultdict(Counter), Counter(), Counter()
        for user, own in self.times.items():
            drawn = {i: hashlib.md5(f"{user}:{i}".encode()).hexdigest()[:7] for i in own}
            order = sorted(own, key=lambda i, own=own, drawn=drawn: (max(own[i]), drawn[i]))
            for place, one in enumerate(order):
                for gap, other in enumerate(order[place + 1 : place + 6], 1):
                    flows[one][other] += 1 / gap
                    outflows[one] += 1 / gap
                    inflows[other] += 1 / gap
        kept = {
            j: best(
                {i: f / math.sqrt((outflows[j] + 20) * (inflows[i] + 20)) for i, f in to.items()}, k
            )
            for j, to in flows.items()
        }
        return positive({source: weights.get(item) for source, weights in kept.items()})

    def next_item(self, user, item, k=50):
        return self.vote(user, self.following(item, k), self.pulls(user)[1])

    def auto(self, user, item, weights, repeats=0):
        lasting, recent, habit = self.pulls(user)
        walks = self.walks(item, alpha=0.75, beta=0.35, k=30, k_in=60, max_items=150)
        linked = weights["walks"] * sum(w * lasting.get(j, 0) for j, w in walks.items())
        following = self.following(item, 50)
        linked += weights["next_items"] * sum(w * recent.get(j, 0) for j, w in following.items())
        exponents = (weights[name] for name in ("popularity", "fast_trend", "slow_trend"))
        prior = math.prod(map(pow, self.signals(item), exponents))
        return prior * (weights["base"] + linked + repeats * habit.get(item, 0)), None


class Reactions(Oracle):
    """`frame` has a row per rating or typed event, each at a time of its own: user_id, item_id,
    rating, event and rated_at. Ratings are one to five stars, and both ends occur."""

    WEIGHTS = MappingProxyType(
        {"impression": 0, "view": 1, "like": 3, "purchase": 4}
        | {"skip": -1, "unlike": -3, "dislike": -4}
    )

    def __init__(self, frame):
        self.users = defaultdict(lambda: defaultdict(list))
        for row in frame.sort_values("rated_at").itertuples():
            self.users[row.user_id][row.item_id].append(row.event or row.rating)
        self.items = transposed(self.users)

    def strength(self, events):
        """`events` holds the types and the ratings of one user and item, oldest first."""
        opinions = [place for place, event in enumerate(events) if event in ("like", "dislike")]
        latest = max(opinions, default=-1)
        ratings = [event for event in events[latest + 1 :] if event not in self.WEIGHTS]
        if ratings:
            return {1: -0.5, 2: -0.125, 3: 0.5, 4: 0.875, 5: 1}[ratings[-1]]
        opinion, total = self.WEIGHTS[events[latest]] if opinions else 0, 0
        for place, event in enumerate(events):
            weight = self.WEIGHTS.get(event, 0)
            agrees = weight * opinion >= 0
            if agrees or (place > latest and abs(weight) >= abs(opinion)):
                total += weight
        if total == 0:
            return 0
        return (1 + math.log(abs(total))) * (0.625 if total > 0 else -0.5)

    def strengths(self):
        return {
            user: {item: self.strength(events) for item, events in own.items()}
            for user, own in self.users.items()
        }
