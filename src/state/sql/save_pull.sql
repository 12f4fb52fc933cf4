INSERT OR REPLACE INTO pulls
VALUES (:repo, :number, :finding, :kind, :category, :title, :url, :verdict, :status, :reason, :is_budgeted,
        :opened_at, :closed_at, :reverted_by, :members, :remedy, :proof)
