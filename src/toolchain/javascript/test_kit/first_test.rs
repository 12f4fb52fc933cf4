//! Gives a project that gets its first test a script to run it with.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::base::text::without_bom;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""echo(\\.|[^"\\])*no test specified(\\.|[^"\\])*""#).expect("it is valid")
});
static SCRIPTS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""scripts"\s*:\s*\{(\s*)"#).expect("it is valid"));

/// The manifest with its layout kept. `None` if that edit would change anything else.
pub fn with_test_script(manifest: &str, line: &str) -> Option<String> {
    let entry = format!(r#""test": "{line}""#);
    let mut text = manifest.to_owned();
    if let Some(placeholder) = PLACEHOLDER.find(manifest) {
        text.replace_range(placeholder.range(), &format!(r#""{line}""#));
    } else if let Some(gap) = SCRIPTS.captures(manifest).and_then(|found| found.get(1)) {
        let comma = if manifest[gap.end()..].starts_with('}') { "" } else { "," };
        text.insert_str(gap.end(), &format!("{entry}{comma}{}", gap.as_str()));
    } else {
        let gap = &manifest[manifest.find('{')? + 1..manifest.find('"')?];
        let indent = gap.trim_start_matches(['\r', '\n']);
        let end = manifest[..manifest.rfind('}')?].trim_end().len();
        text.insert_str(end, &format!(r#",{gap}"scripts": {{{gap}{indent}{entry}{gap}}}"#));
    }
    let parse = |text: &str| serde_json::from_str::<Value>(without_bom(text)).ok();
    let mut wanted = parse(manifest)?;
    let scripts = wanted.as_object_mut()?.entry("scripts").or_insert_with(|| serde_json::json!({}));
    scripts.as_object_mut()?.insert("test".to_owned(), line.into());
    (parse(&text)? == wanted).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_script_is_added_in_the_manifests_own_layout() {
        for (before, after) in [
            (
                "{\r\n\t\"name\": \"a\"\r\n}\r\n",
                "{\r\n\t\"name\": \"a\",\r\n\t\"scripts\": {\r\n\t\t\"test\": \"t\"\r\n\t}\r\n}\r\n",
            ),
            ("{\"scripts\": {\n  \"a\": \"b\"}}", "{\"scripts\": {\n  \"test\": \"t\",\n  \"a\": \"b\"}}"),
            (
                r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#,
                r#"{"scripts": {"test": "t"}}"#,
            ),
        ] {
            assert_eq!(with_test_script(before, "t").as_deref(), Some(after));
        }
        assert_eq!(with_test_script(r#"{"nx": {"scripts": {}}}"#, "t"), None);
    }
}
