//! What programs read as text: a script's header, docstrings, and sometimes the whole file.
//! Even a change of layout can matter to those.

mod comments;
mod docstrings;
mod marks;
mod paths;
mod quotations;
mod runners;
mod scripts;
#[cfg(test)]
mod tests;
mod uses;

pub use self::docstrings::read_docstring;
pub use self::runners::is_only_run;
use super::safe::Setting;
use crate::toolchain::analysis::spelling::is_only_respelled;
use crate::toolchain::analysis::words::has_any_word;
use crate::toolchain::syntax::Remark;

pub fn refusal(setting: Setting) -> Option<Remark> {
    let remark = |description| Remark { line: 1, description };
    if let Some(why) = comments::refusal(setting).map(str::to_owned).or_else(|| marks::refusal(setting)) {
        return Some(remark(why));
    }
    if is_a_sample(&setting.new.path) {
        return Some(remark("the file seems to be a sample or a template, whose text may matter".into()));
    }
    if let Some(path) = scripts::readers(setting).chain(paths::readers(setting)).next() {
        return Some(remark(format!("{path} may read this file as text")));
    }
    if let Some(path) = quotations::reader(setting) {
        return Some(remark(format!("{path} may search for the text that changes")));
    }
    if let Some(path) = any_reader_of_spelling(setting) {
        return Some(remark(format!(
            "only spelling changes, which is not worth the risk that {path} reads this file"
        )));
    }
    read_docstring(setting)
}

/// A change of spelling is worth so little that it waits for a person wherever anything reads a file.
fn any_reader_of_spelling(setting: Setting<'_>) -> Option<&str> {
    if !is_only_respelled(&setting.old.source, &setting.new.source) {
        return None;
    }
    let mut trees = setting.repository.trees().iter();
    let in_python =
        trees.find(|tree| tree.root().walk().any(paths::reads_a_file)).map(|tree| tree.path.as_str());
    in_python.or_else(|| scripts::any_that_reads(setting))
}

fn is_a_sample(path: &str) -> bool {
    const TO_BE_COPIED: [&str; 6] =
        [".dist.py", ".example.py", ".sample.py", ".template.py", "_example.py", "_sample.py"];
    let (folders, file) = path.rsplit_once('/').unwrap_or(("", path));
    let is_to_be_copied = TO_BE_COPIED.iter().any(|end| file.ends_with(end)) && !file.starts_with("test");
    let is_settings = file.contains("template") && (file.contains("config") || file.contains("settings"));
    is_to_be_copied
        || is_settings
        || path.contains("{{")
        || has_any_word(&folders.replace(['_', '-'], " "), "boilerplate samples skeleton template testdata")
}
