-- A text with every match of a pattern taken out.
select regexp_replace(:text, :pattern, '', 'g')
