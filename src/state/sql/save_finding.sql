INSERT INTO findings VALUES (:id, :repo, :kind, :rule, :path, :line, :title, :why_not, :at, :at, NULL, :remedy)
ON CONFLICT DO UPDATE SET path = :path, line = :line, title = :title, why_not = :why_not, remedy = :remedy,
                          last_seen = :at, gone_at = NULL
