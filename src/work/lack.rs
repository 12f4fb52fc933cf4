use crate::readme::{Readme, Section};
use crate::toolchain::packaging::{Field, Packaging};

/// Something that a stranger would miss in a project's manifest or README.
#[derive(Debug, Clone)]
pub enum Lack {
    /// With its value, unless a model must find the words.
    Field(Field, Option<String>),
    Section {
        section: Section,
        web_address: Option<String>,
    },
    Badge {
        image: String,
        link: String,
    },
}

impl Lack {
    /// The same question for the finder and the gate. `text` is that of the file at `path`.
    pub fn is_in(&self, path: &str, text: &str, packaging: &dyn Packaging) -> bool {
        match self {
            Self::Field(field, _) => packaging.missing(text).contains(field),
            Self::Section { section, .. } => Readme::new(path, text).is_some_and(|it| !it.has(*section)),
            Self::Badge { .. } => Readme::new(path, text).is_some_and(|it| !it.has_ci_badge()),
        }
    }

    pub fn needs_words(&self) -> bool {
        matches!(self, Self::Field(_, None) | Self::Section { .. })
    }

    /// The only addresses that its fix may add.
    pub fn addresses(&self) -> Vec<&str> {
        match self {
            Self::Field(_, address) | Self::Section { web_address: address, .. } => {
                address.as_deref().into_iter().collect()
            }
            Self::Badge { image, link } => vec![image, link],
        }
    }
}
