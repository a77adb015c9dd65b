-- without_matches on BigQuery, where regexp_replace always replaces every match.
select regexp_replace(:text, :pattern, '')
