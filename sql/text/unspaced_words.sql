-- The words that have letters of a script without spaces. Such a word may be a whole sentence.
select id, word from words
where without_matches(word, unspaced_letters()) <> word
