use globset::{GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize};

/// How a stack names and places its tests.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(into = "Vec<String>", try_from = "Vec<String>")]
pub struct TestNames {
    /// From the repository's top.
    pub globs: Vec<String>,
    set: GlobSet,
}

impl TestNames {
    /// Files with these names, and all that lies in these folders, at any depth.
    pub(super) fn anywhere(files: &[&str], folders: &[&str]) -> Self {
        let files = files.iter().map(|name| format!("**/{name}"));
        let globs: Vec<String> = files.chain(folders.iter().map(|name| format!("**/{name}/**"))).collect();
        Self::try_from(globs).expect("the built-in globs are valid")
    }

    pub fn matches(&self, path: &str) -> bool {
        self.set.is_match(path)
    }
}

impl TryFrom<Vec<String>> for TestNames {
    type Error = globset::Error;

    fn try_from(globs: Vec<String>) -> Result<Self, Self::Error> {
        let mut set = GlobSet::builder();
        for glob in &globs {
            set.add(GlobBuilder::new(glob).literal_separator(true).build()?);
        }
        Ok(Self { globs, set: set.build()? })
    }
}

impl From<TestNames> for Vec<String> {
    fn from(names: TestNames) -> Self {
        names.globs
    }
}
