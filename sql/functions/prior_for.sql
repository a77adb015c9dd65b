-- The one of a link's three priors that suits a purpose. See models/auto/auto_links.sql.
select
    case :purpose_name
        when 'new' then new_prior when 'visit' then visit_prior else repeats_prior
    end
