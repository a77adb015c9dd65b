-- One row per user, item of theirs and signal: how strongly the item votes along that signal's
-- links. A vote with under a ten-thousandth of the user's weight changes no list, and is dropped.
-- Inputs: purposed_weights (../../interest/history_weights.sql, with each user's purpose).
with votes as (
    select
        own.user_id, own.purpose, own.item_id, signal.signal_id, signal.name, signal.weight,
        signal.base,
        case signal.history_weight
            when 'lasting' then own.lasting when 'recent' then own.recent else own.habit
        end as value
    from purposed_weights as own
    inner join link_weights as signal on own.purpose = signal.purpose
)

select * from votes
where abs(value) >= 1e-4
