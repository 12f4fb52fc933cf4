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
    static PRINTED: LazyLock<Regex> = LazyLock::new(|| pattern(r"([\w$#.]+)\.toString\(\)"));
    static IN_A_TEXT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\$\{([\w$#.]+)\}|\bString\(([\w$#.]+)\)|\+ ([\w$#.]+) \+"));
    let functions: Vec<Function> = old.root().walk().filter_map(Function::of).collect();
    let is_a_function = |reference: &str| {
        functions.iter().any(|function| function.is_meant_by(reference))
            || functions.is_empty() && reference.ends_with(".default")
    };
    let finds_one = |uses: &Regex, text: &str| {
        uses.captures_iter(text).any(|found| is_a_function(found.extract::<1>().1[0]))
    };
    let prints = |text: &str| OF_ANY.is_match(text) || finds_one(&PRINTED, text);
    // In another file, such a name is more likely to be that file's own.
    let is_put_in_a_text = finds_one(&IN_A_TEXT, &old.source);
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

struct Function<'t> {
    name: &'t str,
    /// A method needs its object, and so does a name that the file also gives to other values.
    is_known_by_name_alone: bool,
}

impl<'t> Function<'t> {
    fn of(node: Node<'t>) -> Option<Self> {
        let holder = || node.parent().and_then(|parent| parent.field("name").or(parent.field("key")));
        let name = node.field("name").or_else(holder).filter(|_| node.is_function() && !node.has("get"))?;
        if name.text() == "toString" {
            return None;
        }
        let mut namesakes = node.tree.mentions(name.text()).into_iter().filter(|it| it.declarer().is_some());
        let is_known_by_name_alone = name.is_variable() && namesakes.all(|other| other == name);
        Some(Self { name: name.text(), is_known_by_name_alone })
    }

    fn is_meant_by(&self, reference: &str) -> bool {
        match reference.rsplit_once('.') {
            Some((_, name)) => name == self.name,
            None => self.is_known_by_name_alone && reference == self.name,
        }
    }
}
