//! Code that turns a function into text.

use std::sync::LazyLock;

use regex::Regex;

use super::super::safe::Setting;
use super::super::tree::Node;
use super::{is_a_bundle, pattern};

/// A function becomes text for a bookmarklet, a worker or a page, or so that its parameters can be read.
pub fn printer(Setting { old, repository, .. }: Setting) -> Option<String> {
    static OF_ANY: LazyLock<Regex> = LazyLock::new(|| {
        let parsed = r"\.toString\(\)\s*\.\w+\(\s*(/.{0,20}\\[({]|.[({].\))|Function\.prototype\.toString";
        let as_code = r"\(\$\{[^}]*\}\)\(|(const|let|var) [\w${}]+ = \$\{|\.toString\(\) *\+ *.\)\(";
        let cut_or_hashed =
            r"\w+\.indexOf\(.\{.\) *\+ *1|(?i:hash|update)\([^\n]*\.toString\(\)|executeScript";
        pattern(&format!("{parsed}|{as_code}|{cut_or_hashed}"))
    });
    let names: Vec<String> = old.root().walk().filter_map(pattern_for_function).collect();
    let name = format!("(?:{})", if names.is_empty() { r"\.default".into() } else { names.join("|") });
    let matches = |pattern: String, text: &str| Regex::new(&pattern).ok().is_none_or(|it| it.is_match(text));
    let prints = |text: &str| OF_ANY.is_match(text) || matches(format!(r"{name}\.toString\(\)"), text);
    // In another file, such a name is more likely to be that file's own.
    let is_put_in_a_text = matches(format!(r"\$\{{{name}\}}|\bString\({name}\)|\+ {name} \+"), &old.source);
    let has_functions = old.root().walk().any(|node| node.is_function());
    let file = old.path.rsplit('/').next()?.split('.').next()?;
    let may_have_them = |path: &str, text: &str| {
        let other = path.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or(path);
        file == "index"
            || text.contains(file)
            || text.contains("import(`")
            || old.source.contains(&format!("/{other}"))
    };
    let own = (is_put_in_a_text || prints(&old.source)).then_some(old.path.as_str());
    let mut others = repository.product().iter().filter(|(path, _)| !is_a_bundle(path));
    let path =
        own.or_else(|| Some(&others.find(|(path, text)| may_have_them(path, text) && prints(text))?.0));
    Some(format!("{} may use the text of this file's functions", path.filter(|_| has_functions)?))
}

/// How code names a function. A name that the file also gives to other values says nothing.
fn pattern_for_function(node: Node) -> Option<String> {
    let holder = || node.parent().and_then(|parent| parent.field("name").or(parent.field("key")));
    let name = node.field("name").or_else(holder).filter(|_| node.is_function() && !node.has("get"))?;
    if name.text() == "toString" {
        return None;
    }
    let mut namesakes = node.tree.mentions(name.text()).into_iter().filter(|it| it.declarer().is_some());
    let is_its_own = name.is_variable() && namesakes.all(|other| other == name);
    Some(format!(r"{}\b{}", if is_its_own { r"(?:\w+\.)?" } else { r"\w+\." }, regex::escape(name.text())))
}
