-- The words that have letters of a script without spaces. Such a word may be a whole sentence.
select id, word from words
where regexp_replace(word, unspaced_letters(), '', 'g') <> word
