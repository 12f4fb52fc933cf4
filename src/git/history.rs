//! Questions about a repository's history.

use anyhow::Result;
use jiff::civil::Date;

use super::Checkout;

impl Checkout {
    /// The day of the last commit to one of these paths, or with none given to any. greenkeep's own do not
    /// count, or its first merge would make every project new.
    pub fn last_day_of_work(&self, paths: &[String]) -> Result<Option<Date>> {
        let log =
            ["log", "-1", "--no-merges", "--format=%as", "--invert-grep", "--grep=^Greenkeep-Finding: "];
        let day = self.git.local(log).args([&self.head, "--"]).args(paths).read()?;
        Ok(day.parse().ok())
    }

    /// Whether the history has greenkeep's commit for this finding or batch.
    pub fn has_fix_of(&self, id: &str) -> Result<bool> {
        let trailer = format!("--grep=Greenkeep-Finding: {id}");
        let log = ["log", "-1", "--format=%H", "--fixed-strings", &trailer, &self.head, "--"];
        Ok(!self.git.local(log).read()?.is_empty())
    }
}
