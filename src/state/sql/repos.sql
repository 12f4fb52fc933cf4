SELECT repos.*,
       (SELECT max(closed_at) FROM pulls WHERE pulls.repo = repos.repo AND status = 'merged') AS merged_at
FROM repos
WHERE :repo IS NULL OR repo = :repo
ORDER BY name, repo
