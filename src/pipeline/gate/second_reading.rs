//! The gate's parser is not the language's, and reads some code differently. So each edit is judged a second time,
//! as the language itself prints both versions, and must do no worse.

use crate::toolchain::syntax::{Difference, Revision, Sources, Syntax};

/// Why the first reading cannot be trusted, if it cannot.
pub fn doubt(
    first: &Difference,
    reprinted: Option<Revision>,
    syntax: &dyn Syntax,
    sources: &Sources,
) -> Option<&'static str> {
    const MISREAD: &str = "the language's own parser sees a change here that greenkeep's parser does not, so the change cannot be judged";
    let Some(reprinted) = reprinted else { return Some("the language's own parser cannot read this file") };
    if !first.has_other_parts && first.rewrites.is_empty() {
        return (reprinted.before != reprinted.after).then_some(MISREAD);
    }
    let Ok(second) = syntax.compare_reprints(&reprinted, sources) else { return Some(MISREAD) };
    let is_worse = first.is_exact() && !second.is_exact()
        || !first.has_other_parts && second.has_other_parts
        || first.hazards.is_empty() && !second.hazards.is_empty()
        || !second.refusals.is_empty();
    is_worse.then_some(MISREAD)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toolchain::PythonSyntax;

    #[test]
    fn a_change_that_only_the_language_sees_is_held() {
        let sources = Sources::new(&[], &|_| None);
        let revision = |before, after| Revision { path: "m.py", before, after };
        let doubts = |seen: Revision, reprinted| {
            let first = PythonSyntax.compare(&seen, &sources).unwrap();
            doubt(&first, reprinted, &PythonSyntax, &sources).is_some()
        };
        assert!(!doubts(revision("x = (1)", "x = 1"), Some(revision("x = 1", "x = 1"))));
        assert!(doubts(revision("x = (1)", "x = 1"), Some(revision("x = (1)", "x = 1"))));
        assert!(doubts(revision("x = (1)", "x = 1"), None));
        assert!(!doubts(revision("x = f'a'", "x = 'a'"), Some(revision("x = f'a'", "x = 'a'"))));
        assert!(doubts(revision("x = f'a'", "x = 'a'"), Some(revision("x = f'a'", "x = 'b'"))));
    }

    #[test]
    fn a_program_that_reads_the_file_does_not_see_the_reprints_layout() {
        let one_to_a_line = |names: [&str; 3]| {
            format!("__all__ = (\n{})\n", names.map(|name| format!("    '{name}',\n")).concat())
        };
        let (before, after) = (one_to_a_line(["b", "a", "version"]), one_to_a_line(["a", "b", "version"]));
        let paths = ["m.py".to_owned(), "Makefile".to_owned()];
        let read = |path: &str| {
            Some(if path == "m.py" { after.clone() } else { "\tgrep version m.py\n".to_owned() })
        };
        let sources = Sources::new(&paths, &read);
        let first = PythonSyntax
            .compare(&Revision { path: "m.py", before: &before, after: &after }, &sources)
            .unwrap();
        let reprinted = Revision {
            path: "m.py",
            before: "__all__ = ('b', 'a', 'version')",
            after: "__all__ = ('a', 'b', 'version')",
        };
        assert!(first.refusals.is_empty(), "{first:?}");
        assert!(!PythonSyntax.compare(&reprinted, &sources).unwrap().refusals.is_empty());
        assert_eq!(doubt(&first, Some(reprinted), &PythonSyntax, &sources), None);
    }
}
