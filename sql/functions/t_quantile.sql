-- How many standard errors a 95% interval reaches to each side: Student's t for this many degrees
-- of freedom, as a series in their inverse.
select (
    1.959964 + 2.372271 / (:freedom) + 2.822499 / power(:freedom, 2)
    + 2.555850 / power(:freedom, 3) + 1.589534 / power(:freedom, 4) + 1.406 / power(:freedom, 6)
)
