-- The same rows with a score: a ranking model's has no bounds. Input: raw (raw_score, …).
select *, raw_score as score from raw
