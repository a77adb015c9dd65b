-- A pattern for the letters of scripts that are written without spaces between words: Thai and
-- Lao, Burmese, Khmer, Japanese kana, and Chinese characters.
select '[ก-ໟက-႟ក-៿ぁ-ヿ㐀-鿿]+'
