-- The one of a link's three priors that suits a purpose. See models/auto/auto_links.sql.
select
    case :purpose_name
        when 'new' then link.new_prior when 'visit' then link.visit_prior else link.repeats_prior
    end
