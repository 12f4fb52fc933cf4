SELECT repo, run_at AS at, coverage
FROM visits
WHERE coverage IS NOT NULL
  AND (:repo IS NULL OR repo = :repo)
  AND (run_at >= :since
       OR id IN (SELECT max(id) FROM visits WHERE coverage IS NOT NULL AND run_at < :since GROUP BY repo))
ORDER BY run_at, id
