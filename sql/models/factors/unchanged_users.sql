-- The users who are asked about and whose evidence is what the fit saw.
-- Input: own_checksums, checksums.sql for their evidence as it is now.
select own_checksums.user_id
from own_checksums
inner join checksums on own_checksums.user_id = checksums.user_id
where abs(own_checksums.checksum - checksums.checksum) < 1e-10
