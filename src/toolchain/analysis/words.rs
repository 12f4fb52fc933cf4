//! Lists of names are kept as text, with a space between two.

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

pub fn has_word(text: &str, word: &str) -> bool {
    text.contains(word) && words(text).any(|other| other == word)
}

pub fn has_any_word(text: &str, names: &str) -> bool {
    words(names).any(|name| has_word(text, name))
}
