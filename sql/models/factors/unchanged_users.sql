-- One row per user who is asked about and whose evidence has not changed since the fit.
-- Inputs: own_checksums (checksums.sql over the users' current evidence).
select own_checksums.user_id
from own_checksums
inner join checksums on own_checksums.user_id = checksums.user_id
where abs(own_checksums.checksum - checksums.checksum) < 1e-10
