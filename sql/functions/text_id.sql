-- A stored function's argument as a text id, trimmed and normalised as a load does it.
select nfc_normalize(trim(exact_id(:argument)))
