-- One row per user and item that leads among the newest rows, in the shape of ../auto_votes.sql.
-- Such an item votes for itself, with the weighted sum of its three measures.
with votes as (
    select
        users.user_id, users.purpose, item.item_id, -1 as signal_id, 'newest_rows' as name,
        cast(1 as double) as weight, cast(0 as double) as base,
        weights.right_now * item.right_now + weights.lately * item.lately
        + weights.burst * item.burst as value
    from auto_users as users
    inner join newest_weights as weights on users.purpose = weights.purpose
    inner join user_shares as item on users.user_id = item.user_id
)

select * from votes
where grade(value) > 0
